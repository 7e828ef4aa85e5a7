import type { Control, Journal, RunState, StoredEvent, Workspace } from "@omo-dag/core"
import { reconcile, reusable } from "@omo-dag/recovery"
import { Loop, SlotPool } from "@omo-dag/scheduler"
import { type Disk, openRun } from "@omo-dag/store"
import { FakeRunner, type OnFinding } from "./runner.ts"
import type { Run } from "./run.ts"
import { FakeWorkspace, type OnResult } from "./workspace.ts"
import type { Life } from "./world.ts"

/** One process with an engine. Its runs share its slots. */
export class Engine {
  readonly capacity: number
  readonly slots: SlotPool
  /** Work that it adopts takes slots whether or not any are free. */
  hasAdopted = false

  constructor(capacity: number) {
    this.capacity = capacity
    this.slots = new SlotPool(capacity)
  }
}

/** Wraps the ports around the real code, to put a fault between them. */
export interface Tampering {
  disk?(disk: Disk): Disk
  journal?(journal: Journal<StoredEvent>): Journal<StoredEvent>
  findings?(onFinding: OnFinding, state: RunState): OnFinding
  workspace?(workspace: Workspace, onResult: OnResult): Workspace
}

/** The holder of a run's lock: the real journal, loop and recovery, wired as the engine wires them. */
export class Owner implements Life {
  readonly engine: Engine
  isAlive = true
  /** Absent until the journal is open. */
  state?: RunState
  runner?: FakeRunner
  readonly gone: Promise<undefined>

  readonly #run: Run
  readonly #loop: Promise<Loop>
  readonly #announceGone: (nothing: undefined) => void
  #owesResume: boolean

  /** With `resumes`, the run goes on after its first control. */
  constructor(run: Run, engine: Engine, resumes: boolean) {
    const { promise, resolve } = Promise.withResolvers<undefined>()
    this.engine = engine
    this.gone = promise
    this.#announceGone = resolve
    this.#run = run
    this.#loop = this.#open()
    this.#owesResume = resumes
  }

  /** Resolves with undefined if the next owner must be asked. */
  control(control: Control): Promise<object | undefined> {
    const answered = this.#loop.then(async (loop) => {
      const reply = loop.submit(control)
      if (this.#owesResume) {
        for (const input of reusable(this.state!)) loop.post(input)
        loop.post({ type: "resume", automatic: true })
        this.#owesResume = false
      }
      return reply.then((answer) => {
        if (answer) this.#run.oracle.answered(control, answer, this.state!)
        return answer
      })
    })
    return Promise.race([answered, this.gone])
  }

  leave(stopAttempts: boolean): void {
    this.#loop.then(
      (loop) => loop.post({ type: "leave", stopAttempts }),
      () => {},
    )
  }

  /** The lock goes with its holder. */
  end(): void {
    this.isAlive = false
    this.runner?.close()
    this.#run.owner = undefined
    this.#announceGone(undefined)
  }

  async #open(): Promise<Loop> {
    const { world, disk, tampering, oracle, path, runId, attempts, site, inspector, lock } = this.#run
    const ownDisk = disk.usedBy(this)
    const opened = openRun(path, runId, this.#run.takeOpening(), tampering.disk?.(ownDisk) ?? ownDisk)
    opened.catch(() => world.soon(this, () => this.end()))
    const { run: state, journal } = await opened
    const onFinding: OnFinding = (taskId, finding) => {
      const node = state.running.get(taskId)
      if (node) loop.post(reconcile(node, taskId, finding))
    }
    const runner = new FakeRunner({
      world,
      attempts,
      owner: this,
      isInProcess: (taskId) => oracle.history.drivers.get(taskId) === "function",
      onStart: (launch) => oracle.launched(launch, this),
      onBegin(launch) {
        oracle.began(launch)
        inspector.attemptBegan(launch)
      },
      work: (launch) => site.work(launch),
      onSpent: (taskId, spending) => loop.post({ type: "spent", taskId, spending }),
      onFinding: tampering.findings?.(onFinding, state) ?? onFinding,
    })
    const onResult: OnResult = (orderId, result) => loop.post({ type: "performed", orderId, result })
    const workspace = new FakeWorkspace(this.#run, this, onResult)
    const loop = new Loop({
      workspace: tampering.workspace?.(workspace, onResult) ?? workspace,
      lock: (onChange) => lock.heldBy(this.#run, this, onChange),
      run: state,
      journal: tampering.journal?.(journal) ?? journal,
      runner,
      clock: world.clockOf(this),
      slots: this.engine.slots,
      onCommit: (events) => oracle.published(events),
    })
    this.engine.hasAdopted ||= state.counts.running > 0 || state.acceptance !== undefined
    this.state = state
    this.runner = runner
    loop.post({ type: "claim" })
    world.spawn(loop.ended.then((fault) => this.#letGo(journal, fault)))
    return loop
  }

  async #letGo(journal: Journal<StoredEvent>, fault: Error | undefined): Promise<void> {
    const { world, oracle } = this.#run
    if (fault) oracle.failed(fault)
    else oracle.compareWithReplay(this.state!)
    this.state = undefined
    await journal.close().catch((error: Error) => oracle.failed(error))
    world.note("owner let go", this.#run.runId)
    this.end()
  }
}
