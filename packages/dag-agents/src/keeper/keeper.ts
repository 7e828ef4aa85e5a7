import { type Channel, Refusal, type Results, type RunId } from "@omo-dag/core"
import { stopTree } from "../processes/tree.ts"
import { Ledger, type OpenLedger } from "./ledger.ts"
import { type FromKeeper, isToKeeper, type ToKeeper } from "./protocol.ts"
import { KeptTasks } from "./tasks.ts"

type OwnerChannel = Channel<ToKeeper, FromKeeper>

export interface KeeperOptions {
  runId: RunId
  results: Results
  /** Called again after a failure, and to read outcomes back; the journal that it gave before is closed by then. */
  openLedger: OpenLedger
  listen: (onChannel: (channel: OwnerChannel) => void) => Promise<{ close(): void }>
}

const FIRST_OWNER_WAIT_MS = 10_000
const FLUSH_INTERVAL_MS = 2000

/** The body of a run's keeper process. It resolves once it has neither attempts nor an owner. */
export async function runKeeper({ runId, results, openLedger, listen }: KeeperOptions): Promise<void> {
  const ledger = new Ledger(openLedger)
  const channels = new Set<OwnerChannel>()
  let owner: OwnerChannel | undefined
  let [arrivals, ownerArrival] = [0, 0]
  let awaitsFirstOwner = true
  let fault: Refusal | undefined
  let leaving = false
  let leave: () => void
  const done = new Promise<void>((resolve) => (leave = resolve))

  const tasks = new KeptTasks(ledger, results, {
    isUnowned: () => !owner,
    activity: (activity) => owner?.send({ type: "activity", activity }),
    spent: (taskId, spending) => owner?.send({ type: "spent", taskId, spending }),
    found(taskId, finding) {
      owner?.send({ type: "found", taskId, finding })
      leaveIfDone()
    },
    failed(refusal) {
      dismissOwner(refusal)
      // With the state folder gone, no work can be kept. After any other fault the attempts may yet be adopted.
      if (refusal.code === "state_vanished") {
        fault = refusal
        tasks.stopAll()
      }
      leaveIfDone()
    },
  })

  function leaveIfDone(): void {
    if (owner || awaitsFirstOwner || tasks.isRunning || (tasks.hasUnsavedOutcomes && !fault)) return
    leaving = true
    leave()
  }

  function dismissOwner(refusal: Refusal): void {
    owner?.send({ type: "refused", refusal: refusal.toJSON() })
    owner?.close()
    owner = undefined
  }

  function release(channel: OwnerChannel): void {
    if (owner === channel) owner = undefined
    tasks.enforceBudget()
    leaveIfDone()
    if (!leaving) channel.close()
  }

  function accept(channel: OwnerChannel): void {
    const arrival = ++arrivals
    channels.add(channel)
    void channel.closed.then(() => {
      channels.delete(channel)
      release(channel)
    })
    channel.receive((request) => {
      if (!isToKeeper(request)) return channel.close()
      if (request.type !== "hello") return channel === owner ? serve(channel, request) : undefined
      if (leaving || arrival < ownerArrival) return channel.close()
      // Nothing that the old owner sent may run once the new one has been answered.
      dismissOwner(new Refusal("run_not_owned", `Another process has taken over run ${runId}.`, { runId }))
      ;[owner, ownerArrival, awaitsFirstOwner] = [channel, arrival, false]
      tasks.env = request.env
      if (fault) dismissOwner(fault)
      else channel.send({ type: "welcome" })
    })
  }

  function serve(channel: OwnerChannel, request: Exclude<ToKeeper, { type: "hello" }>): void {
    switch (request.type) {
      case "start":
        return tasks.start(request.launch)
      case "attach":
        return tasks.attach(request.taskId)
      case "send":
        return tasks.send(request.taskId, request.message)
      case "stop":
        return tasks.stop(request.taskId)
      case "allow":
        return tasks.allow(request.allowance)
      case "bye":
        return release(channel)
    }
  }

  // A keeper that cannot read its ledger still listens, to tell the owner why.
  await tasks.recover().catch((error: unknown) => (fault = Refusal.from(error)))
  const server = await listen(accept)
  const patience = setTimeout(() => {
    awaitsFirstOwner = false
    leaveIfDone()
  }, FIRST_OWNER_WAIT_MS)
  const flushing = setInterval(() => void (fault || tasks.flush().then(leaveIfDone)), FLUSH_INTERVAL_MS)

  await done
  clearTimeout(patience)
  clearInterval(flushing)
  server.close()
  try {
    await tasks.cleared()
    await stopTree({ marked: (taskId) => taskId.startsWith(`${runId}.`) })
  } finally {
    await ledger.close()
    for (const channel of channels) channel.close()
  }
}
