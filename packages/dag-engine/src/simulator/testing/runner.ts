import {
  type Finding,
  type Launch,
  type Message,
  type Runner,
  type Spending,
  spendingOf,
  type TaskId,
} from "@omo-dag/core"
import { Attempt } from "./attempt.ts"
import type { Life, World } from "./world.ts"

export type OnFinding = (taskId: TaskId, finding: Finding) => void

/** What a run's runner needs to know of the run and its owner. */
export interface RunnerParts {
  world: World
  /** Every attempt of the run that began: the keeper's stamps, and what lies behind them. */
  attempts: Map<TaskId, Attempt>
  owner: Life
  isInProcess(taskId: TaskId): boolean
  /** Told when the loop asks for a launch, and when its attempt begins. */
  onStart(launch: Launch): void
  onBegin(launch: Launch): void
  /** Does to its directory what the attempt did. */
  work(launch: Launch): void
  onFinding: OnFinding
  onSpent(taskId: TaskId, spending: Spending): void
}

/** One owner's line to the keeper, and its in-process agents. Each direction keeps its order. */
export class FakeRunner implements Runner {
  readonly #parts: RunnerParts
  /** For each task that has no final finding yet, what a new keeper must be told again. */
  readonly #unfinished = new Map<TaskId, (() => void)[]>()
  #requests: (() => void)[] = []
  #answers: (() => void)[] = []

  constructor(parts: RunnerParts) {
    this.#parts = parts
  }

  start(launch: Launch): void {
    const { world, onStart } = this.#parts
    const { taskId } = launch
    onStart(launch)
    this.#unfinished.set(taskId, [])
    if (launch.agent.driver === "function") return this.#begin(launch)
    if (!world.random.chance(world.odds.lostStart)) return this.#request(() => this.#begin(launch))
    world.note("start lost", taskId)
    this.#request(() => this.#follow(taskId))
  }

  attach(taskId: TaskId): void {
    this.#unfinished.set(taskId, [])
    // For an in-process agent the journal's record is the stamp, and the agent died with its owner.
    if (this.#parts.isInProcess(taskId)) this.#answer(taskId, { kind: "gone" })
    else this.#request(() => this.#follow(taskId))
  }

  send(taskId: TaskId, message: Message): void {
    this.#tell(taskId, (attempt) => attempt.send(message))
  }

  stop(taskId: TaskId): void {
    this.#tell(taskId, (attempt) => attempt.stop())
  }

  /** All that was on the line is lost, and the next keeper is asked after each task. */
  keeperDied(): void {
    this.#requests = []
    this.#answers = []
    for (const [taskId, repeats] of this.#unfinished) {
      const attempt = this.#parts.attempts.get(taskId)
      if (!this.#parts.isInProcess(taskId)) this.#request(() => this.#follow(taskId))
      else this.#answer(taskId, attempt && !attempt.isForgotten ? attempt.finding : { kind: "gone" })
      for (const request of repeats) this.#request(request)
    }
  }

  /** The owner has gone. The keeper gets some of what was last sent, and in-process agents die. */
  close(): void {
    const { world, attempts, isInProcess } = this.#parts
    for (const request of this.#requests.slice(0, world.random.between(0, this.#requests.length))) request()
    for (const [taskId, attempt] of attempts) {
      if (!isInProcess(taskId)) continue
      attempt.kill()
      attempt.isForgotten = true
    }
  }

  #begin(launch: Launch): void {
    const { world, attempts, onBegin, work } = this.#parts
    onBegin(launch)
    const attempt = new Attempt(world, launch, () => work(launch))
    attempts.set(launch.taskId, attempt)
    attempt.onEnd = () => this.#answer(launch.taskId, attempt.finding)
    attempt.onReport = () => this.#report(attempt)
  }

  #follow(taskId: TaskId): void {
    const attempt = this.#parts.attempts.get(taskId)
    if (!attempt) return this.#answer(taskId, { kind: "unlaunched" })
    attempt.onEnd = () => this.#answer(taskId, attempt.finding)
    attempt.onReport = () => this.#report(attempt)
    if (!attempt.canBeReported) return
    if (attempt.isAlive && attempt.reported) this.#report(attempt)
    this.#answer(taskId, attempt.finding)
  }

  #report({ launch, reported }: Attempt): void {
    const { world, owner, onSpent } = this.#parts
    this.#answers.push(() => onSpent(launch.taskId, spendingOf(reported)))
    world.soon(owner, () => this.#answers.shift()?.())
  }

  #tell(taskId: TaskId, act: (attempt: Attempt) => void): void {
    const request = (): void => {
      const attempt = this.#parts.attempts.get(taskId)
      if (attempt) act(attempt)
    }
    if (this.#unfinished.get(taskId)?.push(request)) this.#request(request)
  }

  #request(request: () => void): void {
    this.#requests.push(request)
    this.#parts.world.soon(this.#parts.owner, () => this.#requests.shift()?.())
  }

  #answer(taskId: TaskId, finding: Finding): void {
    const { world, owner, onFinding } = this.#parts
    this.#answers.push(() => {
      if (finding.kind !== "running") this.#unfinished.delete(taskId)
      world.note(`found ${finding.kind}`, taskId)
      onFinding(taskId, finding)
      // The real runners tell an end once, but no promise rests on that.
      if (finding.kind !== "running" && world.random.chance(0.1)) this.#answer(taskId, finding)
    })
    world.soon(owner, () => this.#answers.shift()?.())
  }
}
