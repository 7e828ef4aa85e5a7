import { existsSync, mkdirSync } from "node:fs"
import { type LedgerEntry, runGuard, runKeeper, type ToGuard } from "@omo-dag/agents"
import type { RunId } from "@omo-dag/core"
import {
  attemptResults,
  claimLock,
  connect,
  listen,
  openJournal,
  PRIVATE_FOLDER,
  realDisk,
  StateFolder,
  storeFailure,
  vanished,
} from "@omo-dag/store"
import { type Answer, runDetached } from "./owning/detached.ts"

type Reply = (answer: Answer) => void

// It keeps the agents of a run for its owner, or guards those of a worker.
await runDetached<{ stateDir: string; runId: RunId } | { guarding: string }>((request, answer) =>
  "guarding" in request ? guard(request.guarding, answer) : keep(request.stateDir, request.runId, answer),
)

async function guard(socket: string, answer: Reply): Promise<void> {
  const worker = await connect<ToGuard, never>(socket)
  if (!worker) throw new Error(`No worker listens at ${socket}.`)
  answer({ reply: {} })
  await runGuard(worker)
}

async function keep(stateDir: string, runId: RunId, answer: Reply): Promise<void> {
  const folder = new StateFolder(stateDir)
  const requireRun = (): void => {
    if (!existsSync(folder.journal(runId))) throw vanished(folder.journal(runId))
  }
  requireRun()
  using lock = await claimLock(folder.lock(runId, "keeper"))
  if (!lock) return answer({})
  try {
    if (mkdirSync(folder.results(runId), { recursive: true, mode: PRIVATE_FOLDER }))
      await realDisk.syncFolder(folder.path("results"))
  } catch (error) {
    throw storeFailure(folder.results(runId), error)
  }

  await runKeeper({
    runId,
    results: attemptResults(folder.results(runId)),
    async openLedger() {
      requireRun()
      const commits: LedgerEntry[][] = []
      const journal = await openJournal<LedgerEntry>(folder.ledger(runId), (entries) => commits.push(entries))
      return { entries: commits.flat(), journal }
    },
    async listen(onChannel) {
      const listener = await listen(folder.socket(runId, "keeper"), onChannel)
      answer({})
      return listener
    },
  })
}
