import {
  type Control,
  fold,
  Refusal,
  runCreated,
  type RunId,
  type RunState,
  type StoredEvent,
  type TaskId,
} from "@omo-dag/core"
import { KeptNodes, readJournal } from "@omo-dag/store"
import type { Attempt } from "./attempt.ts"
import type { FakeDisk } from "./disk.ts"
import type { Directory } from "./git.ts"
import { Inspector } from "./inspector.ts"
import type { FakeLock } from "./lock.ts"
import { Oracle } from "./oracle.ts"
import { type Engine, Owner, type Tampering } from "./owner.ts"
import { type Draft, randomDraft, specOf } from "./plans.ts"
import { Site } from "./site.ts"
import { IMMORTAL, type Life, type World } from "./world.ts"

/** What the runs of one simulation share. */
export interface Machine {
  world: World
  disk: FakeDisk
  /** Where the runs in `shared` mode work, and the lock on it. */
  directory: Directory
  lock: FakeLock
  tampering: Tampering
  /** The engine that takes up a run with no owner. Earlier ones may still be leaving. */
  engine: Engine
  runs: Run[]
}

interface Reader extends Life {
  offset: number
  state?: RunState
  isReading?: boolean
  kept?: KeptNodes
}

const ORIGIN = { cwd: "/", project: "/", parentSessionId: "s", rootSessionId: "s" }

/** One run, as processes that come and go find it: a journal, a lock and the attempts under its keeper. */
export class Run {
  readonly world: World
  readonly disk: FakeDisk
  readonly tampering: Tampering
  readonly runId: RunId
  readonly path: string
  readonly attempts = new Map<TaskId, Attempt>()
  readonly site: Site
  readonly lock: FakeLock
  readonly oracle: Oracle
  readonly inspector: Inspector
  /** The plan as its author last wrote it. */
  draft: Draft
  owner?: Owner
  unanswered = 0

  readonly #machine: Machine
  #isMissing = true
  #controlCount = 0
  #reader: Reader = { isAlive: true, offset: 0 }

  constructor(machine: Machine, name: string) {
    this.#machine = machine
    this.world = machine.world
    this.disk = machine.disk
    this.tampering = machine.tampering
    this.runId = name as RunId
    this.path = `/events/${name}.jsonl`
    this.draft = randomDraft(this.world.random, name)
    this.site = new Site(this.world, machine.directory)
    this.lock = machine.lock
    this.oracle = new Oracle(this, machine.runs)
    this.inspector = new Inspector(this, machine)
  }

  get hasProcesses(): boolean {
    return [...this.attempts.values(), ...this.site.errands.values()].some(({ isAlive }) => isAlive)
  }

  /** The first commit, if the run is known not to exist. */
  takeOpening(): StoredEvent[] | undefined {
    if (!this.#isMissing) return undefined
    this.#isMissing = false
    const origin = { ...ORIGIN, base: "base", ...(this.draft.workspace && { branch: "result" }) }
    return [{ seq: 1, at: new Date(this.world.nowMs).toISOString(), ...runCreated(specOf(this.draft), origin) }]
  }

  ask(request: Control): void {
    const control = { controlId: `${this.runId}#${++this.#controlCount}`, ...request }
    this.oracle.history.controls.set(control.controlId, control)
    this.unanswered++
    this.world.spawn(this.#deliver(control).then(() => this.unanswered--))
  }

  /** Another process catches up with the journal, beside whatever the owner is doing. */
  async read(): Promise<void> {
    const reader = this.#reader
    if (reader.isReading) return
    reader.isReading = true
    const onCommit = (events: StoredEvent[]): void => {
      reader.state = fold(this.runId, reader.state, (reader.kept ??= new KeptNodes()).unpack(events))
      this.oracle.published(events)
    }
    try {
      reader.offset = await readJournal(this.path, reader.offset, onCommit, this.disk.usedBy(reader))
      reader.isReading = false
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ENOENT") this.oracle.failed(error as Error)
      this.killReader()
    }
  }

  killReader(): void {
    this.#reader.isAlive = false
    this.#reader = { isAlive: true, offset: 0 }
  }

  killKeeper(): void {
    for (const attempt of this.attempts.values()) {
      if (attempt.isAlive && attempt.launch.agent.driver !== "function") attempt.orphan()
    }
    this.site.killErrands()
    this.owner?.runner?.keeperDied()
  }

  /** Asks, under one id, until an answer gets back. */
  async #deliver(control: Control): Promise<void> {
    const { world, oracle } = this
    for (; ; await world.moment(IMMORTAL)) {
      world.trace?.(`ask ${JSON.stringify({ ...control, spec: undefined })}`)
      // Whether a new owner goes on with the run is the engine's policy. The promises hold either way.
      this.owner ??= new Owner(this, this.#machine.engine, world.random.chance(0.7))
      try {
        if (!(await this.owner.control(control))) continue
        if (!world.random.chance(0.1)) return
        world.note("reply lost", control.controlId)
      } catch (error) {
        if (error instanceof Refusal && error.code === "run_not_found") this.#foundMissing()
        else if (oracle.isRefusal(error)) return world.note(`refused ${error.code}`, error.message)
        else oracle.failed(error as Error)
      }
    }
  }

  #foundMissing(): void {
    this.world.require(this.oracle.history.lastSeq === 0, "a run that was on disk was not found")
    this.#isMissing = true
  }
}
