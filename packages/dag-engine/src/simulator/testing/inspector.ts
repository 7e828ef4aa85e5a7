import type { Launch, NodeId, TaskId } from "@omo-dag/core"
import { markedIn } from "./git.ts"
import type { Machine, Run } from "./run.ts"
import { type Errand, Worktree } from "./site.ts"

/** Holds what is done to directories and to the result branch to the promises, at the moment that it is done. */
export class Inspector {
  readonly #run: Run
  readonly #machine: Machine
  readonly #landed = new Set<TaskId>()

  constructor(run: Run, machine: Machine) {
    this.#run = run
    this.#machine = machine
  }

  attemptBegan({ taskId, nodeId, cwd, conversation, agent }: Launch): void {
    const { site, attempts, oracle } = this.#run
    const { jobs } = oracle.history
    const worktree = site.directoryAt(cwd)
    if (!(worktree instanceof Worktree)) {
      this.#require(!jobs.plan.workspace, `${taskId} runs in the user's checkout`)
      return this.#enteringShared(nodeId)
    }
    const { operation, nodeId: preparedFor } = worktree.movedBy!
    this.#require(cwd.startsWith("agent"), `${taskId} runs in a worktree for checks`)
    this.#require(preparedFor === nodeId && operation.kind === "prepare", `${cwd} was not prepared for ${taskId}`)
    this.#requireVacant(worktree)
    worktree.uncaptured = taskId
    for (const need of oracle.history.nodes.get(nodeId)!.plan.dependsOn) {
      const commit = jobs.of(need).completedAs
      this.#require(!commit || site.git.contains(worktree.head, commit), `${taskId} lacks the work of node ${need}`)
    }

    const earlier = [...attempts.values()].findLast(({ launch }) => launch.conversation === conversation)?.launch
    const { workOf, rejectedCommit } = jobs.of(nodeId)
    const work = earlier && workOf && site.works.get(workOf)
    const owed = rejectedCommit ?? (work && !this.#landed.has(workOf) ? work.commit : undefined)
    const carry = "carry" in operation ? operation.carry : undefined
    this.#require(
      !work || agent.driver !== "pi" || earlier.cwd === cwd,
      `${taskId} goes on with a conversation in another directory`,
    )
    this.#require(!owed || carry === owed, `${taskId} does not start from its earlier work`)
  }

  errandBegan({ order: { id, nodeId, operation }, directory }: Errand): void {
    if (!(directory instanceof Worktree)) return this.#enteringShared(nodeId)
    const pool = operation.kind === "check" ? "check" : "agent"
    this.#require(directory.path.startsWith(pool), `the ${operation.kind} ${id} runs in ${directory.path}`)
  }

  moving(worktree: Worktree): void {
    this.#requireVacant(worktree)
  }

  capturing({ path, uncaptured }: Worktree, taskId: TaskId): void {
    this.#require(!this.#run.attempts.get(taskId)?.isAlive, `${taskId} was captured while it ran`)
    this.#require((uncaptured ?? taskId) === taskId, `${path} holds the work of ${uncaptured}, not of ${taskId}`)
  }

  landing(nodeId: NodeId, commit: string): void {
    const { site, oracle } = this.#run
    const { plan, state } = oracle.history.nodes.get(nodeId)!
    const { workOf } = oracle.history.jobs.of(nodeId)
    const tree = site.git.treeAt(commit)
    this.#require(state === "running", `node ${nodeId} landed while ${state}`)
    this.#require(oracle.history.jobs.hasPassed(plan, tree), `node ${nodeId} landed without passing on that tree`)
    this.#require(markedIn(tree).length === 0, `node ${nodeId} landed conflict markers`)
    this.#require(!site.works.get(workOf!)!.trespass, `node ${nodeId} landed a forbidden change`)
    this.#require(!this.#landed.has(workOf!), `the work of ${workOf} landed twice`)
    this.#landed.add(workOf!)
  }

  #requireVacant(worktree: Worktree): void {
    const { path, uncaptured } = worktree
    const isInUse = [...this.#run.site.errands.values()].some((each) => each.isAlive && each.directory === worktree)
    this.#require(!uncaptured, `${path} was reused before the work of ${uncaptured} was captured`)
    this.#require(!isInUse, `two jobs share ${path}`)
  }

  /** With no `nodeId`, it is final acceptance that enters. */
  #enteringShared(nodeId: NodeId | undefined): void {
    const { runs, lock } = this.#machine
    const needsItAlone = ({ oracle: { history } }: Run, id: NodeId | undefined): boolean =>
      id === undefined || history.jobs.isGated(history.nodes.get(id)!.plan)
    for (const run of runs) {
      if (run.draft.workspace || (run !== this.#run && lock.isOverbooked)) continue
      const present = [
        ...[...run.attempts.values()].flatMap(({ isAlive, launch }) => (isAlive ? [launch.nodeId] : [])),
        ...[...run.site.errands.values()].flatMap(({ isAlive, order }) => (isAlive ? [order.nodeId] : [])),
      ]
      const isCrowded = present.some((other) => needsItAlone(run, other) || needsItAlone(this.#run, nodeId))
      this.#require(!isCrowded, `${nodeId ?? "acceptance"} shares the directory with ${present} of ${run.runId}`)
    }
  }

  #require(holds: unknown, violation: string): void {
    if (!holds) this.#run.world.require(false, `${this.#run.runId}: ${violation}`)
  }
}
