import type { Identity, OperationResult, Order, TaskId, Workspace } from "@omo-dag/core"

/** A shared directory whose steps answer at once. The check `false` fails, and a reviewer works until it is stopped. */
export class Directory {
  identity: Identity = { branch: "refs/heads/main", head: "base", index: "base", tree: "base" }

  edit(tree: string): void {
    this.identity = { ...this.identity, tree }
  }

  workspace(report: (orderId: TaskId, result: OperationResult) => void): Workspace {
    return {
      perform: (order) => void (order.operation.kind === "review" || report(order.id, this.#resultOf(order))),
      stop: (orderId) => report(orderId, { mishap: "stopped" }),
    }
  }

  #resultOf({ operation }: Order): OperationResult {
    const { identity } = this
    if (operation.kind === "capture")
      return { identity, from: operation.ground.identity.tree, to: identity.tree, unresolved: [] }
    if (operation.kind !== "check") return { cwd: "/", identity, conflicts: [] }
    const code = operation.check.command === "false" ? 1 : 0
    return { before: identity, after: identity, changed: [], code, stdout: "", stderr: "" }
  }
}
