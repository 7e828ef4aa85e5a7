import { formatDuration, type RunRow } from "@omo-dag/engine"
import { dollars, tokenCount } from "@omo-dag/engine/text"

/** Empty if none is known. */
export function cost(usd: number | undefined): string {
  return usd ? dollars(usd) : ""
}

/** Empty if none are known. */
export function tokens(count: number | undefined): string {
  return count ? tokenCount(count) : ""
}

/** For a time that is still growing, and is drawn once a second. */
export function ticking(from: string, now: string): string {
  const seconds = Math.floor((Date.parse(now) - Date.parse(from)) / 1000)
  return seconds < 1 ? "0s" : formatDuration(seconds * 1000)
}

export function statusWord({ status, accepted }: Pick<RunRow, "status" | "accepted">): string {
  return accepted ? "accepted" : status
}
