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

/** The local time, with the day unless that is today. */
export function timeOfDay(at: string): string {
  const time = new Date(at)
  const day = time.toDateString() === new Date().toDateString() ? "" : `${time.toDateString().slice(4, 10)} `
  return day + time.toTimeString().slice(0, 8)
}

export function statusWord({ status, accepted }: Pick<RunRow, "status" | "accepted">): string {
  return accepted ? "accepted" : status
}
