import type { Identity, OperationKind, OperationResult, Order, Outcome, TaskId, Workspace } from "@omo-dag/core"
import { fieldsOf } from "./lines.ts"

/**
 * Succeeds at once in every kind of operation that is not held. The work of node `a` is the commit `a1`, then `a2`,
 * and stacked on `base` it is `base+a1`.
 */
export class ScriptedWorkspace implements Workspace {
  /** These wait for `answer`. */
  readonly held = new Set<OperationKind>(["check", "review"])
  /** If set, checks and stops need no `answer`, and only the check `false` fails. */
  answersAtOnce = false
  /** The shared directory. */
  identity: Identity = { branch: "main", head: "base", index: "base", tree: "base" }
  /** Where the user has put the result branch, if they have. */
  tip?: string
  /** The files that all work changes. */
  files: string[] = []

  readonly #say: (line: string) => void
  readonly #onResult: (id: TaskId, result: OperationResult) => void
  readonly #orders = new Map<string, Order>()
  readonly #captures = new Map<string, number>()

  constructor(say: (line: string) => void, onResult: (id: TaskId, result: OperationResult) => void) {
    this.#say = say
    this.#onResult = onResult
  }

  perform(order: Order): void {
    const name = order.nodeId ?? "final"
    this.#orders.set(name, order)
    this.#say(`do ${name} ${order.operation.kind} ${fieldsOf(detailOf(order))}`.trim())
    const { operation } = order
    if (this.answersAtOnce && operation.kind === "check")
      this.answer(name, operation.check.command === "false" ? "flunks" : "passes")
    else if (!this.held.has(operation.kind)) this.answer(name, "passes")
  }

  stop(id: TaskId): void {
    this.#say(`abort ${[...this.#orders].find(([, order]) => order.id === id)![0]}`)
    if (this.answersAtOnce) this.#onResult(id, { mishap: "stopped" })
  }

  /** Ends the newest order of a node, or of `final`. False if `verb` is no way for one to end. `end` is its reviewer's. */
  answer(name: string, verb: string, end?: Outcome): boolean {
    const order = this.#orders.get(name)
    const result = order && this.#resultOf(order, verb)
    const limit = end?.kind === "failed" && end.limit
    if (result)
      this.#onResult(order.id, { ...(limit ? { mishap: "limited", limit } : result), runStats: end?.runStats })
    return result !== undefined
  }

  #resultOf(order: Order, verb: string): OperationResult | undefined {
    if (verb === "passes") return this.#success(order)
    if (verb === "flunks") return { ...this.#success(order), code: 1, failure: "exited with code 1" }
    if (verb === "conflicts") return { conflicts: ["file"] }
    if (verb === "breaks") return { mishap: "git_failed", message: "git failed" }
    return verb === "aborts" ? { mishap: "stopped" } : undefined
  }

  #success({ nodeId, operation }: Order): OperationResult {
    const { identity } = this
    switch (operation.kind) {
      case "locate":
        return { tip: this.tip ?? operation.tip }
      case "identify":
      case "prepare":
        return { cwd: "/", identity, conflicts: [] }
      case "capture": {
        const work = { identity, from: operation.ground.identity.tree, to: identity.tree, unresolved: [] }
        if (!operation.worktree) return work
        const count = (this.#captures.get(nodeId!) ?? 0) + 1
        this.#captures.set(nodeId!, count)
        const commit = `${nodeId}${count}`
        return { ...work, to: commit, commit, ref: commit, files: this.files }
      }
      case "stack":
        return {
          commit: operation.onto.startsWith(operation.ref) ? operation.onto : `${operation.onto}+${operation.ref}`,
        }
      case "check":
      case "review":
        return { before: identity, after: identity, changed: [], code: 0, stdout: "PASS", stderr: "" }
      case "land":
        return {}
    }
  }
}

function detailOf({ operation }: Order): object {
  switch (operation.kind) {
    case "prepare":
      return { in: operation.worktree, tip: operation.tip, carry: operation.carry }
    case "stack":
      return { work: operation.ref, onto: operation.onto }
    case "check":
      return { run: operation.check.command, in: operation.seat?.worktree, on: operation.seat?.commit }
    case "review":
      return { in: operation.seat?.worktree, change: operation.change }
    case "land":
      return { to: operation.to }
    default:
      return {}
  }
}
