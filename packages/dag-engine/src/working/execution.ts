import { arrive, depart, type Guard, localRunner } from "@omo-dag/agents"
import {
  type Assignment,
  type AssignmentResult,
  type Check,
  type Duty,
  type FailureCode,
  type Ground,
  type GitRemote,
  isMishap,
  isSameIdentity,
  type Launch,
  messageOf,
  type Operation,
  type OperationResult,
  type Outcome,
  type Results,
  type Runner,
  type Site,
  type TaskId,
} from "@omo-dag/core"
import { attemptResults } from "@omo-dag/store"
import { type Launcher, worktreeEnv } from "@omo-dag/workspace"
import { SideLaunches } from "../owning/workspace.ts"
import type { Desk, Sites } from "./sites.ts"

/** What all errands of one worker share. */
export interface Workshop {
  identity: string
  /** Where the nodes of a `shared` run work. */
  cwd: string
  sites: Sites
  guard: Guard
  lendEnv(launch: Launch): Launch
}

type Finding = AssignmentResult<"attempt">
type Examined = AssignmentResult<"examination">

const WITHDRAWN: Finding = { kind: "unlaunched", withdrawn: true }

/** Carries out one assignment on a worker, with the drivers and the git steps that a local run uses. */
export class Execution {
  readonly #workshop: Workshop
  readonly #duty: Duty
  readonly #results: Results
  readonly #runner: Runner
  readonly #launcher: Launcher

  static of(workshop: Workshop, id: TaskId, assignment: Assignment, duty: Duty): Promise<AssignmentResult> {
    const execution = new Execution(workshop, id, assignment, duty)
    if (assignment.kind === "examination") return execution.#examine(assignment)
    const { launch, site } = assignment
    return site ? execution.#workAt(site, launch) : execution.#launch({ ...launch, cwd: workshop.cwd })
  }

  private constructor(workshop: Workshop, id: TaskId, { runId }: Assignment, duty: Duty) {
    const launches = new SideLaunches(() => this.#runner)
    this.#workshop = workshop
    this.#duty = duty
    this.#results = attemptResults(duty.folder)
    this.#runner = localRunner(
      {
        results: this.#results,
        functions: new Map(),
        env: worktreeEnv,
        spawned: (_launch, group) => workshop.guard.spawned(id, group),
        nowMs: () => workshop.guard.nowMs(id),
      },
      {
        found: (taskId, finding) => launches.found(taskId, finding),
        activity: (activity) => duty.activity(activity),
        spent: (taskId, spending) => duty.spent?.(taskId, spending),
      },
    )
    this.#launcher = {
      runId,
      launch: (launch) => launches.launch(workshop.lendEnv(launch)),
      stopLaunch: launches.stopLaunch,
    }
  }

  async #launch(launch: Launch): Promise<Finding> {
    const { taskId } = launch
    const fitted = arrive(launch, this.#results)
    if (!(await this.#duty.begin())) return WITHDRAWN
    const ended = this.#launcher.launch(fitted)
    this.#duty.listen((message) => this.#runner.send(taskId, message))
    this.#onStop(() => this.#runner.stop(taskId))
    const finding = (await ended) as Finding
    await depart(launch, this.#results)
    return finding
  }

  async #workAt({ remote, tip, carry, setup }: Site, launch: Launch): Promise<Finding> {
    const { taskId: id, nodeId, conversation } = launch
    const found = await this.#desk(remote, carry ? [carry, tip] : [tip], "agent", conversation)
    if (typeof found === "string") return failure("git_failed", found)
    await using desk = found
    const { worktree } = desk
    const prepared = await desk.perform({ id, nodeId, setup, operation: { kind: "prepare", worktree, tip, carry } })
    if (isMishap(prepared))
      return "message" in prepared ? failure(prepared.mishap, this.#here(prepared.message)) : WITHDRAWN

    const ground = prepared as Ground
    // The owner holds the work to its bounds.
    const operation: Operation<"capture"> = { kind: "capture", taskId: id, ground, bounds: {}, worktree, tip }
    const { finding, fault } = await desk.saving({ id, nodeId, setup, operation }, () =>
      this.#launch({ ...launch, cwd: ground.cwd }),
    )
    return fault && finding.kind === "ended" ? failure("git_failed", this.#here(fault), finding.outcome) : finding
  }

  async #examine({ remote, order, before, after }: Assignment<"examination">): Promise<Examined> {
    const ordered = order.operation as Operation<"check" | "review">
    const { commit } = ordered.seat!
    const found = await this.#desk(remote, [commit], ordered.kind === "check" ? "check" : "agent", commit)
    if (typeof found === "string") return { result: { mishap: "git_failed", message: found }, ahead: [] }
    await using desk = found
    const seat = { worktree: desk.worktree, commit }
    let others = 0
    const run = (check: Check): Promise<OperationResult> =>
      desk.perform({ ...order, id: `${order.id}.${++others}` as TaskId, operation: { kind: "check", check, seat } })

    for (const check of before) {
      const result = await run(check)
      if (isMishap(result)) return { result, ahead: [] }
    }
    const examined: Examined = { result: await desk.perform({ ...order, operation: { ...ordered, seat } }), ahead: [] }
    for (const check of after) {
      const result = hasPassed((examined.ahead.at(-1) ?? examined).result) && (await run(check))
      if (!result || isMishap(result)) break
      examined.ahead.push({ check, result })
    }
    return examined
  }

  /** Or else why there is none. */
  async #desk(remote: GitRemote, commits: string[], kind: "agent" | "check", use: string): Promise<Desk | string> {
    try {
      const desk = await this.#workshop.sites.desk(this.#launcher, remote, commits, kind, use)
      this.#onStop(() => desk.stop())
      return desk
    } catch (error) {
      return this.#here(error)
    }
  }

  #onStop(stop: () => void): void {
    const { stopped } = this.#duty
    if (stopped.aborted) stop()
    else stopped.addEventListener("abort", stop)
  }

  #here(error: unknown): string {
    return `On the worker ${this.#workshop.identity}: ${messageOf(error)}`
  }
}

function hasPassed(result: OperationResult): boolean {
  return "before" in result && !result.failure && isSameIdentity(result.before, result.after)
}

function failure(code: FailureCode, message: string, earlier?: Outcome): Finding {
  return {
    kind: "ended",
    outcome: { kind: "failed", code, message, output: earlier?.output, runStats: earlier?.runStats },
  }
}
