// The runs of each conversation, as empty files in a folder of its own: a host finds them without reading any other run.
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import type { RunId } from "@omo-dag/core"
import { PRIVATE_FILE, PRIVATE_FOLDER, realDisk, unlessMissing } from "./disk.ts"
import type { StateFolder } from "./state-folder.ts"

/** A run is listed before it is created, so after a crash it may not exist. */
export function runsOfConversation(folder: StateFolder, sessionId: string): RunId[] {
  return (unlessMissing(() => readdirSync(folder.conversation(sessionId))) ?? []) as RunId[]
}

export function isInConversation(folder: StateFolder, sessionId: string, runId: RunId): boolean {
  return existsSync(join(folder.conversation(sessionId), runId))
}

/** For the holder of the keys' lock. */
export async function addToConversation(folder: StateFolder, sessionId: string, runIds: RunId[]): Promise<void> {
  const path = folder.conversation(sessionId)
  if (mkdirSync(path, { recursive: true, mode: PRIVATE_FOLDER })) await realDisk.syncFolder(folder.path("keys"))
  for (const runId of runIds) writeFileSync(join(path, runId), "", { mode: PRIVATE_FILE })
  await realDisk.syncFolder(path)
}

/** For the holder of the keys' lock. */
export function removeFromConversation(folder: StateFolder, sessionId: string, runId: RunId): void {
  if (!isInConversation(folder, sessionId, runId)) return
  rmSync(join(folder.conversation(sessionId), runId))
  if (runsOfConversation(folder, sessionId).length === 0) rmdirSync(folder.conversation(sessionId))
}
