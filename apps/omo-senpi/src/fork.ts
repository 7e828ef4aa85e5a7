import { closeSync, openSync, readSync } from "node:fs"
import type { HostContext, SessionStart } from "./host.ts"

const HEADER_BYTES = 16_384

/** The id of the session that this one was forked from just now, by `/fork`, `/clone` or `--fork`. */
export function forkSourceOf({ reason, previousSessionFile }: SessionStart, ctx: HostContext): string | undefined {
  const header = ctx.sessionManager.getHeader()
  const isForkedAtLaunch = reason === "startup" && header && Date.parse(header.timestamp) >= performance.timeOrigin
  const file = reason === "fork" ? previousSessionFile : isForkedAtLaunch ? header.parentSession : undefined
  return file && sessionIdIn(file)
}

function sessionIdIn(file: string): string | undefined {
  try {
    const start = Buffer.alloc(HEADER_BYTES)
    const fd = openSync(file, "r")
    readSync(fd, start)
    closeSync(fd)
    return (JSON.parse(start.toString().split("\n", 1)[0]!) as { id?: string }).id
  } catch {
    // A session that was never saved has started no runs.
    return undefined
  }
}
