import type { Ground, Identity, Operation, OperationResult, Order, TaskId, Work, Workspace } from "@omo-dag/core"
import { type Directory, filesOf, FORBIDDEN, markedIn } from "./git.ts"
import { answered, maybeLimit } from "./provider.ts"
import type { Run } from "./run.ts"
import { Errand, reviewerOf, type Worktree } from "./site.ts"
import type { Life } from "./world.ts"

export type OnResult = (orderId: TaskId, result: OperationResult) => void

/** One owner's way to git and to the commands of orders. A crash can fall before a step, or between it and its result. */
export class FakeWorkspace implements Workspace {
  readonly #run: Run
  readonly #owner: Life
  readonly #onResult: OnResult
  readonly #stopped = new Set<TaskId>()

  constructor(run: Run, owner: Life, onResult: OnResult) {
    this.#run = run
    this.#owner = owner
    this.#onResult = onResult
  }

  perform(order: Order): void {
    const { world, oracle } = this.#run
    oracle.ordered(order)
    world.soon(this.#owner, () => {
      const result = this.#carryOut(order)
      if (!(result instanceof Errand)) return this.#report(order, result)
      result.onEnd = () => this.#report(order, result.result!)
      if (!result.isAlive) result.onEnd()
    })
  }

  stop(id: TaskId): void {
    const { world, site } = this.#run
    const errand = site.errands.get(id)
    this.#stopped.add(id)
    if (errand) world.after(errand, world.random.between(0, 50), () => errand.end({ mishap: "stopped" }))
  }

  #report({ id, operation }: Order, result: OperationResult): void {
    const { world } = this.#run
    world.note("mishap" in result ? `mishap ${result.mishap}` : `performed ${operation.kind}`, id)
    world.soon(this.#owner, () => this.#onResult(id, result))
  }

  #carryOut(order: Order): OperationResult | Errand {
    const { world, site } = this.#run
    const { git } = site
    const { operation } = order
    const earlier = site.errands.get(order.id)
    if (earlier) {
      world.note("errand adopted", order.id)
      return earlier
    }
    if (world.random.chance(world.odds.gitFault)) {
      // The files of a capture that fails are put aside.
      if (operation.kind === "capture" && operation.worktree) site.worktree(operation.worktree).uncaptured = undefined
      return { mishap: "git_failed", message: "the disk is full" }
    }
    switch (operation.kind) {
      case "locate":
        return git.isBranchTaken ? { mishap: "git_failed", message: "the branch was moved" } : { tip: git.tip }
      case "identify":
        return groundOf(site.shared)
      case "prepare": {
        const worktree = this.#move(order, site.worktree(operation.worktree), operation.tip, operation.carry)
        return this.#launch(order, worktree, () => groundOf(worktree))
      }
      case "capture":
        return this.#capture(operation)
      case "stack": {
        const { onto, ref } = operation
        const { tree, conflicts } = git.merge(onto, git.refs.get(ref) ?? ref)
        return conflicts.length > 0
          ? { conflicts }
          : { commit: tree === git.treeAt(onto) ? onto : git.commit(tree, onto) }
      }
      case "check":
      case "review": {
        const { seat } = operation
        const directory = seat ? this.#move(order, site.worktree(seat.worktree), seat.commit) : site.shared
        const before = directory.identity
        const examiner = operation.kind === "check" ? operation.check.args[0]! : reviewerOf(order.nodeId)
        return this.#launch(order, directory, () => {
          if (operation.kind === "check") return this.#observe(examiner, directory, before)
          const [limit, runStats] = [maybeLimit(world), answered(world)]
          return { ...(limit ? { mishap: "limited", limit } : this.#observe(examiner, directory, before)), runStats }
        })
      }
      case "land":
        return this.#land(order, operation)
    }
  }

  #move(order: Order, worktree: Worktree, tip: string, carry?: string): Worktree {
    const { git } = this.#run.site
    this.#run.inspector.moving(worktree)
    worktree.movedBy = order
    worktree.head = tip
    worktree.tree = carry ? git.merge(tip, carry).tree : git.treeAt(tip)
    return worktree
  }

  #launch(order: Order, directory: Directory, finish: () => OperationResult): OperationResult | Errand {
    const { world, site, inspector } = this.#run
    const { random } = world
    if (this.#stopped.has(order.id)) return { mishap: "stopped" }
    const errand = new Errand(order, directory)
    inspector.errandBegan(errand)
    site.errands.set(order.id, errand)
    world.after(
      errand,
      random.between(1, random.pick(order.operation.kind === "prepare" ? [5, 300] : [5, 300, 5000])),
      () => {
        const setupFails = directory !== site.shared && random.chance(world.odds.commandFault)
        errand.end(setupFails ? { mishap: "setup_failed", message: "setup failed" } : finish())
      },
    )
    return errand
  }

  /** The verdict follows from the tree, and now and then from chance. */
  #observe(examiner: string, directory: Directory, before: Identity): OperationResult {
    const { world, site } = this.#run
    const { random, odds } = world
    if (random.chance(odds.commandFault)) directory.edit({ litter: `${world.nowMs}` })
    const after = directory.identity
    const streams = { before, after, changed: [], stderr: "" }
    if (random.chance(odds.commandFault)) return { ...streams, code: null, stdout: "", failure: "no", unstarted: true }
    const isFlawed = Bun.hash.crc32(examiner + before.tree) / 2 ** 32 < odds.flaw || random.chance(odds.flaw / 5)
    if (isFlawed && examiner.startsWith("review")) return { ...streams, code: 0, stdout: "FAIL" }
    if (isFlawed) return { ...streams, code: 1, stdout: "", failure: "exited with code 1" }
    if (Bun.deepEquals(before, after)) site.recordPass(examiner, before.tree)
    return { ...streams, code: 0, stdout: "PASS" }
  }

  #capture({ taskId, ground, bounds, worktree: name, earlier }: Operation<"capture">): Work {
    const { site, inspector } = this.#run
    const { git } = site
    const worktree = name && site.worktree(name)
    const { identity } = worktree ?? site.shared
    const from = worktree ? git.treeAt(ground.identity.head) : ground.identity.tree
    const to = identity.tree
    const left = filesOf(to)[FORBIDDEN]
    const isTrespass = (bounds.writes ?? bounds.protect) && left && (earlier || left !== filesOf(from)[FORBIDDEN])
    const work: Work = { identity, from, to, unresolved: markedIn(to) }
    if (isTrespass) work.trespass = { tree: from, files: [FORBIDDEN] }
    if (!worktree) return work

    inspector.capturing(worktree, taskId)
    const ref = `refs/${taskId}`
    if (!git.refs.has(ref)) git.refs.set(ref, git.commit(to, ground.identity.head))
    worktree.uncaptured = undefined
    const [before, after] = [filesOf(from), filesOf(to)]
    const files = Object.keys({ ...before, ...after }).filter((file) => before[file] !== after[file])
    site.works.set(taskId, { ...work, files, ref, commit: git.refs.get(ref) })
    return site.works.get(taskId)!
  }

  #land({ nodeId }: Order, { from, to }: Operation<"land">): OperationResult {
    const { world, site, inspector } = this.#run
    const { git } = site
    if (git.isOnBranch(to)) world.note("landing repeated", to)
    else if (git.isBranchTaken || git.tip !== from) return { mishap: "git_failed", message: "the branch was moved" }
    else {
      inspector.landing(nodeId!, to)
      git.tip = to
    }
    return {}
  }
}

function groundOf({ path, identity, tree }: Directory): Ground {
  return { cwd: path, identity, conflicts: markedIn(tree) }
}
