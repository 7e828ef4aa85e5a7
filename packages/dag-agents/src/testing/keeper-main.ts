// A keeper process for tests: keeper-main RUN_ID STATE_FOLDER. Its disk is full while the file `full` is in that folder.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { Refusal } from "@omo-dag/core"
import { attemptResults, listen, openJournal } from "@omo-dag/store"
import { runKeeper } from "../keeper/keeper.ts"

const [runId, folder] = process.argv.slice(2)

async function openLedger() {
  const entries = []
  const journal = await openJournal(join(folder, "ledger"), (commit) => entries.push(...commit))
  let failed = false
  const append = async (commit) => {
    if ((failed ||= existsSync(join(folder, "full")))) throw new Refusal("store_failed", "no space left on device")
    await journal.append(commit)
  }
  return { entries, journal: { append, close: () => journal.close() } }
}

await runKeeper({
  runId,
  results: attemptResults(join(folder, "results")),
  openLedger,
  listen: (onChannel) => listen(join(folder, "socket"), onChannel),
})
