import { readFileSync, renameSync } from "node:fs"
import { writeFile } from "node:fs/promises"
import { Refusal, type RunId } from "@omo-dag/core"
import { PRIVATE_FILE, realDisk, unlessMissing } from "./disk.ts"
import { awaitLock, holderOf, type Lock } from "./lock.ts"
import type { StateFolder } from "./state-folder.ts"

/** Held from the look-up of a key until its run has an owner, so that two starts make one run. */
export function lockKeys(folder: StateFolder): Promise<Lock> {
  return awaitLock(folder.path("locks", "keys"))
}

/** The newest run of a key. The key is written first, so after a crash that run may not exist. */
export function runOfKey(folder: StateFolder, scope: string, key: string): RunId | undefined {
  return unlessMissing(() => readFileSync(folder.key(scope, key), "utf8")) as RunId | undefined
}

export async function bindKey(folder: StateFolder, scope: string, key: string, runId: RunId): Promise<void> {
  const draft = folder.path("keys", "draft")
  await writeFile(draft, runId, { mode: PRIVATE_FILE, flush: true })
  renameSync(draft, folder.key(scope, key))
  await realDisk.syncFolder(folder.path("keys"))
}

/** A run is active while it has an owner. Settled and paused runs use nothing, and do not count. */
export function checkActiveRuns(folder: StateFolder, scope: string, most: number): void {
  const active = folder
    .names("locks")
    .filter((name) => name.endsWith(".owner") && holderOf(folder.path("locks", name))?.scope === scope)
  if (active.length < most) return
  throw new Refusal(
    "run_limit_exceeded",
    `The setting max_runs_per_session allows ${most} active runs, and there are ${active.length}.`,
  )
}
