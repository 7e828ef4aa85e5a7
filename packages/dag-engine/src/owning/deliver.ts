import { randomUUID } from "node:crypto"
import { existsSync } from "node:fs"
import { setTimeout as sleep } from "node:timers/promises"
import {
  awaitsResume,
  type Control,
  isTerminal,
  Refusal,
  type Replies,
  routeKey,
  type RunId,
  type RunState,
} from "@omo-dag/core"
import { step } from "@omo-dag/scheduler"
import { claimLock, connect, type Lock, type OpenRun, openRun, runNotFound } from "@omo-dag/store"
import { type Context, type EngineOptions, inBackground } from "../context.ts"
import { type Answer, replyOf, spawnDetached } from "./detached.ts"
import { refuseUnlessProvided } from "./in-process.ts"
import { Owner, type Standing } from "./owner.ts"

const ASK_AGAIN_MS = 5
/** The controls whose meaning depends on whether a node is still running. */
const DEPEND_ON_NODES = new Set<Control["type"]>(["cancel", "retry", "send", "amend", "intervene"])

/** Gets a control to the run's owner: this engine, another process, or one that is made for it. */
export async function deliver<Sent extends Control>(
  context: Context,
  runId: RunId,
  sent: Sent,
): Promise<Replies[Sent["type"]] & Standing> {
  // With an id, asking again after an owner has died mid-answer is safe.
  const control: Control = { controlId: randomUUID(), ...sent }
  for (let catchesUp = DEPEND_ON_NODES.has(control.type); ; catchesUp = false) {
    const owner = context.owners.get(runId)
    const reply = await (owner?.control(control) ?? askOrTakeOver(context, runId, control, catchesUp))
    if (reply) return reply as Replies[Sent["type"]] & Standing
    if (control.type === "resume") refuseIfClosed(context)
    await (owner?.released ?? sleep(ASK_AGAIN_MS))
  }
}

/** Makes an owner for a run whose lock and journal are in hand, and applies its first control. */
export async function takeOver(
  context: Context,
  lock: Lock,
  opened: OpenRun,
  control: Control,
): Promise<object | undefined> {
  const { run } = opened
  const { detach } = context.options
  let resumes: boolean
  try {
    resumes = leavesWork(run, control)
    if (resumes) refuseUnlessRunnable(context, run, control)
  } catch (error) {
    await abandon(lock, opened)
    throw error
  }
  if (!resumes) return new Owner(context, lock, opened).visit(control)
  if (!detach) return new Owner(context, lock, opened).begin(control)

  await abandon(lock, opened)
  const options: EngineOptions = { stateDir: context.folder.root, cwd: context.cwd, settings: context.options.settings }
  return spawnDetached("owner-main", { options, runId: run.runId, control })
}

/** Lets go of every run that the engine owns. Afterwards it still reads and cancels runs, but launches nothing. */
export async function leaveAll(context: Context, stopAttempts: boolean): Promise<void> {
  context.closing.abort(stopAttempts ? "stop" : "leave")
  while (context.owners.size + context.background.size > 0) {
    await Promise.all([
      ...[...context.owners.values()].map((owner) => owner.leave(stopAttempts)),
      ...context.background,
    ])
  }
}

export function refuseIfClosed({ closing }: Context): void {
  if (closing.signal.aborted) throw new Refusal("invalid_arguments", "The engine is closed, and starts no more work.")
}

async function askOrTakeOver(
  context: Context,
  runId: RunId,
  control: Control,
  catchesUp: boolean,
): Promise<object | undefined> {
  const channel = await connect<Answer, Control>(context.folder.socket(runId, "owner"))
  if (!channel) return inBackground(context, claimAndTakeOver(context, runId, control, catchesUp))
  const answered = new Promise<Answer>((resolve) => channel.receive(resolve))
  channel.send(control)
  const answer = await Promise.race([answered, channel.closed.then((): Answer => ({}))])
  channel.close()
  return replyOf(answer)
}

/** With `catchesUp`, what the attempts have done while there was no owner is folded first, and the caller asks again. */
async function claimAndTakeOver(
  context: Context,
  runId: RunId,
  control: Control,
  catchesUp: boolean,
): Promise<object | undefined> {
  const [lock, opened] = (await claim(context, runId)) ?? []
  if (!lock || !opened) return undefined
  if (!catchesUp || opened.run.running.size === 0) return takeOver(context, lock, opened, control)
  await new Owner(context, lock, opened).visit()
  return undefined
}

/** If the run has no owner, folds what its attempts have done since it had one. */
export async function catchUp(context: Context, runId: RunId): Promise<void> {
  const [lock, opened] = (await claim(context, runId)) ?? []
  if (!lock || !opened) return
  await (opened.run.running.size > 0 ? new Owner(context, lock, opened).visit() : abandon(lock, opened))
}

/** Undefined if the run has an owner. */
async function claim({ folder, scope }: Context, runId: RunId): Promise<[Lock, OpenRun] | undefined> {
  if (!existsSync(folder.journal(runId))) throw runNotFound(runId)
  await folder.create()
  const lock = await claimLock(folder.lock(runId, "owner"), scope)
  if (!lock) return undefined
  const opened = await openRun(folder.journal(runId), runId).catch((error: unknown) => {
    lock.release()
    throw error
  })
  return [lock, opened]
}

export async function abandon(lock: Lock, { journal }: OpenRun): Promise<void> {
  await journal.close()
  lock.release()
}

/** Whether the run should go on after the control. The step is pure, so trying it out costs nothing. */
function leavesWork(run: RunState, control: Control): boolean {
  const { events } = step(run, control, run.updatedAt)
  if (events.some(({ type }) => type === "dag.run.completed")) return false
  if (events.some(({ type }) => type === "dag.run.resumed" || type === "dag.run.started")) return true
  const halts = control.type === "pause" || (control.type === "cancel" && control.nodeId === undefined)
  return !halts && !isTerminal(run.status) && !awaitsResume(run.pauseReason, run.spec.autoDag)
}

function refuseUnlessRunnable(context: Context, run: RunState, control: Control): void {
  refuseIfClosed(context)
  const spec = control.type === "amend" ? control.spec : run.spec
  const mayRun = spec.plan.nodes.filter(({ id }) => control.type === "amend" || run.byId.get(id)!.state !== "completed")
  const routes = [...mayRun.flatMap(({ route, judgment }) => [route, judgment?.route]), spec.plan.finalJudgment?.route]
  const agents = routes.map((route) => route && spec.agents[routeKey(route)])
  refuseUnlessProvided(
    context,
    run,
    agents.filter((agent) => agent !== undefined),
  )
}
