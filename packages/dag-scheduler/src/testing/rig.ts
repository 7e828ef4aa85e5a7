import {
  type Control,
  fold,
  type Input,
  type Launch,
  type NodeId,
  type Refusal,
  runCreated,
  type RunId,
  type RunState,
  type Spec,
  type StoredEvent,
  type TaskId,
} from "@omo-dag/core"
import { scriptedSpec } from "@omo-dag/core/testing"
import { setImmediate as nextTurn } from "node:timers/promises"
import { Loop } from "../loop.ts"
import { SlotPool } from "../slots.ts"

import { eventLine, fieldsOf } from "./lines.ts"
import { ScriptedWorkspace } from "./workspace.ts"

/** Nodes by id, each with its fields. Pi takes a node that has no `run` and names no agent. The agents `command` and `function` have those drivers. */
export type Nodes = Record<string, object>

export function specOf(nodes: Nodes, fields: object = {}): Spec {
  const drafts = Object.entries(nodes).map(([id, node]) =>
    "run" in node || "approval" in node ? { id, ...node } : { id, prompt: `do ${id}`, subagent_type: "pi", ...node },
  )
  return scriptedSpec({ key: "k", ...fields, nodes: drafts })
}

export const after = (...dependsOn: string[]): object => ({ dependsOn })

/** The real loop, with ports that write down what they are asked to do. Whenever a loop ends, the next command gets a new one. */
export class Rig {
  /** What has happened since it was last emptied. */
  readonly lines: string[] = []
  readonly journal: StoredEvent[]
  readonly launches: Launch[] = []
  readonly workspace = new ScriptedWorkspace(
    (line) => this.lines.push(line),
    (orderId, result) => this.post({ type: "performed", orderId, result }),
  )
  /** Stands for the disk: an append lasts until this resolves. */
  sync = async (): Promise<void> => {}

  readonly #slots: SlotPool
  readonly #timers = new Set<{ atMs: number; callback(): void }>()
  #nowMs = 0
  #loop?: Loop

  constructor(spec: Spec, slots = new SlotPool(Infinity)) {
    this.workspace.answersAtOnce = Boolean(spec.autoDag ?? spec.plan.budgetMs)
    const identity = spec.autoDag && this.workspace.identity
    const branch = spec.plan.workspace && "result"
    const origin = { cwd: "/", project: "/", base: "base", branch, identity, parentSessionId: "s", rootSessionId: "s" }
    this.journal = [{ seq: 1, at: new Date(0).toISOString(), ...runCreated(spec, origin) }]
    this.#slots = slots
  }

  /** As the journal has it. */
  get state(): RunState {
    return fold("run" as RunId, undefined, this.journal)!
  }

  get loop(): Loop {
    return (this.#loop ??= this.#own())
  }

  control(control: Control): void {
    this.loop.submit(control).then(
      (reply) => this.lines.push(reply ? `reply ${fieldsOf(reply)}`.trim() : "ask the next owner"),
      ({ code, message }: Refusal) => this.lines.push(`refused ${code}: ${message}`),
    )
  }

  post(input: Input): void {
    this.loop.post(input)
  }

  taskOf(nodeId: string): TaskId {
    return this.state.byId.get(nodeId as NodeId)!.tasks.at(-1)!.taskId
  }

  /** The owner dies, and nothing of it is left but the journal. */
  crash(): void {
    this.#loop = undefined
    this.#timers.clear()
  }

  wait(delayMs: number): void {
    this.#nowMs += delayMs
    for (const timer of this.#timers) if (timer.atMs <= this.#nowMs && this.#timers.delete(timer)) timer.callback()
  }

  /** The ports answer in promise callbacks, so one turn of the event loop sees everything through. */
  async settle(): Promise<string[]> {
    await nextTurn()
    return this.lines.splice(0)
  }

  #own(): Loop {
    const say = (line: string): void => void this.lines.push(line)
    const loop = new Loop({
      workspace: this.workspace,
      lock: () => ({ update: () => true }),
      run: this.state,
      slots: this.#slots,
      journal: {
        append: async (events) => {
          for (const event of events) say(eventLine(event))
          await this.sync()
          this.journal.push(...(JSON.parse(JSON.stringify(events)) as StoredEvent[]))
          say("sync")
        },
        close: async () => {},
      },
      runner: {
        start: (launch) => {
          const { nodeId, taskId, attempt, conversation, messages } = launch
          const continues = conversation === taskId ? undefined : conversation
          const told = messages.length > 0 ? messages.map(({ text }) => text) : undefined
          this.launches.push(launch)
          say(`start ${nodeId} ${taskId} ${fieldsOf({ attempt, continues, told })}`)
        },
        attach: (taskId) => say(`attach ${taskId}`),
        send: (taskId, { id, text }) => say(`send ${taskId} ${fieldsOf({ id, text })}`),
        stop: (taskId) => say(`stop ${taskId}`),
      },
      clock: {
        nowMs: () => this.#nowMs,
        turn: async () => {},
        after: (delayMs, callback) => {
          const timer = { atMs: this.#nowMs + delayMs, callback }
          this.#timers.add(timer)
          say(`wake in ${delayMs} ms`)
          return () => void this.#timers.delete(timer)
        },
      },
      onCommit: () => {},
    })
    loop.post({ type: "claim" })
    void loop.ended.then((fault) => {
      this.#loop = undefined
      // The answers of the last commit come first.
      queueMicrotask(() => say(fault ? `owner stops: ${fault.message}` : "owner lets go"))
    })
    return loop
  }
}
