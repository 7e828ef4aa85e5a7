import { existsSync, mkdirSync } from "node:fs"
import { type LedgerEntry, runKeeper } from "@omo-dag/agents"
import type { RunId } from "@omo-dag/core"
import {
  attemptResults,
  claimLock,
  listen,
  openJournal,
  PRIVATE_FOLDER,
  realDisk,
  StateFolder,
  storeFailure,
  vanished,
} from "@omo-dag/store"
import { runDetached } from "./owning/detached.ts"

await runDetached<{ stateDir: string; runId: RunId }>(async ({ stateDir, runId }, answer) => {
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
})
