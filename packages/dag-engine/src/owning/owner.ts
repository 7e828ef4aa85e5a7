import { EventEmitter } from "node:events"
import { existsSync, readFileSync } from "node:fs"
import {
  type Activity,
  agentOf,
  type Channel,
  type Control,
  isInProcess,
  isStopping,
  isTerminal,
  messageOf,
  needsGit,
  type OperationResult,
  Refusal,
  type RunRow,
  type RunState,
  type Spending,
  type StoredEvent,
  type TaskId,
} from "@omo-dag/core"
import { reconcile, reusable } from "@omo-dag/recovery"
import { Loop } from "@omo-dag/scheduler"
import {
  listen,
  type Listener,
  type Lock,
  type OpenRun,
  type RunWorkspaceLock,
  saveCheckpoint,
  storeFailure,
  vanished,
  workspaceLock,
} from "@omo-dag/store"
import { type OpenWorkspace, removeWorktrees } from "@omo-dag/workspace"
import { realClock } from "../clock.ts"
import type { Context } from "../context.ts"
import type { Emitter } from "../emitter.ts"
import { outputPath } from "../reading/attempt-files.ts"
import { type Answer, answerOf } from "./detached.ts"
import { refuseUnlessControl } from "./messages.ts"
import { runnersFor } from "./runners.ts"
import { SideLaunches, workspaceFor } from "./workspace.ts"

/** How the run stood just after a control. */
export type Standing = Pick<RunRow, "status" | "pause">

/** A caller that asks to `overhear` is sent all activity from then on, and one that asks to `glance` the latest, once. */
export type ToOwner = Control | { type: "overhear" } | { type: "glance" }
export type FromOwner = Answer & { activity?: Activity; glimpses?: [TaskId, Glimpse][] }

/** The last that a launch in flight has reported. */
export interface Glimpse {
  activity?: Activity
  spent?: Spending
}

const CHECK_FOLDER_EVERY_MS = 1000

/** The holder of a run's lock: its loop, its runners and the socket on which other processes reach it. */
export class Owner {
  /** Resolves once the lock is free: with the final state, or with the fault that stopped the run. */
  readonly released: Promise<RunState | Refusal>
  readonly commits: Emitter<{ commit: [StoredEvent[]] }> = new EventEmitter().setMaxListeners(0)
  readonly glimpses = new Map<TaskId, Glimpse>()

  readonly #context: Context
  readonly #run: RunState
  readonly #loop: Loop
  readonly #runners: ReturnType<typeof runnersFor>
  readonly #sideLaunches = new SideLaunches(({ agent }) =>
    isInProcess(agent) ? this.#runners.local : this.#runners.keeper,
  )
  readonly #workspace: OpenWorkspace
  #workspaceLock?: RunWorkspaceLock
  readonly #callers = new Set<Channel<ToOwner, FromOwner>>()
  readonly #overhearing = new WeakSet<object>()
  readonly #answering = new Set<Promise<void>>()
  /** No input may reach the loop before the claim has. */
  #begun: Promise<unknown> = Promise.resolve()
  #listener?: Listener

  constructor(context: Context, lock: Lock, { run, journal }: OpenRun) {
    const lockPath = context.folder.lock(run.runId, "owner")
    this.#context = context
    this.#run = run
    this.#runners = runnersFor(context, run, {
      found: (taskId, finding) => {
        if (finding.kind !== "running") this.glimpses.delete(taskId)
        const node = run.running.get(taskId)
        if (node) this.#loop.post(reconcile(node, taskId, finding))
        else this.#sideLaunches.found(taskId, finding)
      },
      // A pass of the loop has its watchers look again.
      reachChanged: () => void this.#loop.watch(() => ({})),
      spent: (taskId, spending) => {
        this.glimpses.set(taskId, { ...this.glimpses.get(taskId), spent: spending })
        this.#loop.post({ type: "spent", taskId, spending })
      },
      activity: (activity) => {
        this.glimpses.set(activity.taskId, { ...this.glimpses.get(activity.taskId), activity })
        for (const caller of this.#callers) if (this.#overhearing.has(caller)) caller.send({ activity })
        try {
          context.news.emit("activity", activity)
          context.options.onActivity?.(activity)
        } catch (error) {
          process.emitWarning(`onActivity threw: ${messageOf(error)}`)
        }
      },
    })
    const { runId, origin } = run
    const { remote } = this.#runners
    const onResult = (orderId: TaskId, result: OperationResult): void => {
      this.glimpses.delete(orderId)
      this.#loop.post({ type: "performed", orderId, result })
    }
    const workspace = workspaceFor(
      context.folder,
      { runId, ...origin, courier: remote?.courier },
      this.#sideLaunches,
      onResult,
    )
    this.#workspace = remote?.around(workspace, onResult) ?? workspace
    this.#loop = new Loop({
      run,
      // A lock whose file is gone keeps no second writer out.
      journal: {
        close: () => journal.close(),
        append: (events) => (lock.isInPlace() ? journal.append(events) : Promise.reject(vanished(lockPath))),
      },
      runner: this.#runners,
      workspace: this.#workspace,
      lock: (onChange) =>
        (this.#workspaceLock = workspaceLock(context.folder, { workspace: origin.project, runId }, onChange)),
      readOutput: (taskId) => readFileSync(outputPath(context.folder, runId, taskId), "utf8"),
      clock: realClock,
      slots: context.slots,
      onCommit: (events) => {
        remote?.reconsider(events)
        this.commits.emit("commit", events)
      },
    })
    void this.#runners.outside.failed.then((fault) => this.#loop.fail(fault))
    const watchdog = setInterval(() => {
      const missing = [context.folder.journal(run.runId), lockPath].find((path) => !existsSync(path))
      if (missing) this.#loop.fail(vanished(missing))
    }, CHECK_FOLDER_EVERY_MS)

    context.owners.set(run.runId, this)
    context.news.emit("owned")
    this.released = this.#loop.ended.then(async (fault) => {
      clearInterval(watchdog)
      await this.#letGo(fault).catch(() => {})
      await journal.close().catch(() => {})
      if (!fault) saveCheckpoint(context.folder, run)
      context.owners.delete(run.runId)
      lock.release()
      return fault ?? run
    })
  }

  /** Takes up the run with its first control, which is applied before anything can launch. */
  async begin(control: Control): Promise<object | undefined> {
    const begun = this.#prepare(true).then(() => {
      this.#loop.post({ type: "claim" })
      const reply = this.#apply(control)
      const isRecovery = this.#run.status === "running" || this.#run.status === "paused"
      if (isRecovery) for (const input of reusable(this.#run)) this.#loop.post(input)
      this.#loop.post({ type: "resume", automatic: true })
      return { reply }
    })
    this.#begun = begun
    return (await begun).reply
  }

  /**
   * Holds the run for one errand and then lets go: to apply a control that leaves no work or, with none, to fold what
   * the attempts did while there was no owner. Whoever asks meanwhile is sent on to the next owner.
   */
  async visit(control?: Control): Promise<object | undefined> {
    const errand = this.#prepare(false).then(() => {
      this.#loop.post({ type: "claim" })
      return control ? this.#apply(control) : this.#loop.watch(() => (this.#runners.awaitsFinding() ? undefined : {}))
    })
    this.#begun = Promise.allSettled([errand]).then(() => this.#loop.post({ type: "leave", stopAttempts: false }))
    const last = await this.released
    const reply = await errand
    if (!reply && last instanceof Refusal) throw last
    return reply
  }

  /** Resolves with undefined if this owner is going, and the next must be asked. */
  async control(control: Control): Promise<object | undefined> {
    await this.#begun
    return this.#apply(control)
  }

  /** Looks at the run when all of its state is on disk. Undefined if this owner has gone. */
  async read<T extends object>(look: (run: RunState) => T): Promise<T | undefined> {
    await this.#begun
    return this.#loop.watch(look)
  }

  async leave(stopAttempts: boolean): Promise<void> {
    await this.#begun
    this.#loop.post({ type: "leave", stopAttempts })
    await this.released
  }

  async #prepare(resumes: boolean): Promise<void> {
    const run = this.#run
    const socket = this.#context.folder.socket(run.runId, "owner")
    const needsKeeper = run.nodes.some(
      ({ state, declared: plan }) =>
        (state === "running" || (resumes && state !== "completed")) &&
        !plan.approval &&
        !isInProcess(agentOf(run.spec, plan)),
    )
    try {
      this.#listener = await listen<ToOwner, FromOwner>(socket, (caller) => this.#serve(caller))
      // A launch is recorded only once a keeper is there to take it, so that a crash seldom falls between the two.
      if (needsKeeper) await this.#runners.outside.ready()
    } catch (error) {
      this.#loop.fail(storeFailure(socket, error))
    }
  }

  /** A cancel or a stop is answered once it has taken effect, so that what its caller does next finds it done. */
  async #apply(control: Control): Promise<object | undefined> {
    const stops = control.type === "cancel" || (control.type === "pause" && control.now)
    const standing = ({ status, pauseReason }: RunState): Standing => ({
      status,
      ...(pauseReason && { pause: { reason: pauseReason } }),
    })
    const reply = await this.#loop.submit(control)
    if (!reply) return undefined
    // Nothing has been stepped since the commit that was just answered.
    const acknowledged = standing(this.#run)
    // Nothing can be stopped while Temporal is out of reach. It will be afterwards, since the control is on disk.
    const isUnderWay = (run: RunState): boolean => isStopping(run) && !this.#runners.remote?.dispatcher.isCutOff
    const stopped = stops && (await this.#loop.watch((run) => (isUnderWay(run) ? undefined : standing(run))))
    return { ...reply, ...(stopped || acknowledged) }
  }

  #serve(caller: Channel<ToOwner, FromOwner>): void {
    this.#callers.add(caller)
    void caller.closed.then(() => this.#callers.delete(caller))
    caller.receive((control) => {
      if (control.type === "overhear") return void this.#overhearing.add(caller)
      if (control.type === "glance") return caller.send({ glimpses: [...this.glimpses] })
      const answered = answerOf(this.#controlFromAfar(control)).then((answer) => {
        caller.send(answer)
        this.#answering.delete(answered)
      })
      this.#answering.add(answered)
    })
  }

  async #controlFromAfar(control: Control): Promise<object | undefined> {
    refuseUnlessControl(control, this.#run)
    return this.control(control)
  }

  async #letGo(fault: Refusal | undefined): Promise<void> {
    // After a fault, the keeper's attempts go on for the next owner, unless there is no run left to own.
    for (const [taskId, { tasks }] of fault ? this.#run.running : []) {
      if (fault?.code === "state_vanished" || isInProcess(tasks.at(-1)!)) this.#runners.stop(taskId)
    }
    this.#sideLaunches.stopThoseOf(this.#runners.local)
    await this.#workspace.close()
    this.#workspaceLock?.close()
    await Promise.all(this.#answering)
    for (const caller of this.#callers) caller.close()
    this.#listener?.close()
    await this.#runners.outside.close()
    // Every attempt's work is under a ref by now, and the user's list of worktrees is theirs again.
    const { runId, status, origin, spec } = this.#run
    if (fault || !isTerminal(status) || !needsGit(spec.plan)) return
    await removeWorktrees(origin.cwd, this.#context.folder.worktrees(runId))
    await this.#runners.remote?.courier?.tidy(runId)
  }
}
