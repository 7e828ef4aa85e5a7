/**
 * A journal is JSON Lines, with one commit on each line:
 *
 *   {"crc":"89abcdef","v":1,"events":[…]}
 *
 * `crc` is the CRC-32 of the rest of the line. A commit is one write and one sync, so a crash can damage only the
 * last line, and the events of a commit survive together or not at all.
 */
import { crc32 } from "node:zlib"

export const FORMAT_VERSION = 1

const OPENING = '{"crc":"'
const HEADER_BYTES = OPENING.length + '89abcdef",'.length
const NEWLINE = 0x0a

export function encodeCommit(events: unknown[]): Buffer {
  const line = Buffer.from(`${OPENING}00000000","v":${FORMAT_VERSION},"events":${JSON.stringify(events)}}\n`)
  line.write(headerOf(line.subarray(HEADER_BYTES)), "latin1")
  return line
}

/** Where the line that begins at `start` ends, if it is an intact commit. */
export function endOfCommit(bytes: Buffer, start: number): number | undefined {
  const end = bytes.indexOf(NEWLINE, start) + 1
  const bodyStart = start + HEADER_BYTES
  if (end <= bodyStart) return undefined
  return bytes.toString("latin1", start, bodyStart) === headerOf(bytes.subarray(bodyStart, end)) ? end : undefined
}

export function decodeCommit<Entry>(line: Buffer): Entry[] {
  const { v, events } = JSON.parse(line.toString()) as { v: number; events: Entry[] }
  if (v !== FORMAT_VERSION) throw new Error(`its format, version ${v}, needs a newer omo-dag`)
  return events
}

/** Whether the damage at `start` is more than a crash leaves: the writer went on to another commit. */
export function hasLaterCommit(bytes: Buffer, start: number): boolean {
  // The field alone gives it away, since a tool may have reformatted every line.
  const lineEnd = bytes.indexOf(NEWLINE, start)
  if (lineEnd >= 0 && bytes.includes('"crc"', lineEnd)) return true
  // The damage may have hit the newline between the two.
  for (let at = bytes.indexOf(OPENING, start + 1); at >= 0; at = bytes.indexOf(OPENING, at + 1)) {
    if (endOfCommit(bytes, at) !== undefined) return true
  }
  return false
}

function headerOf(body: Buffer): string {
  return `${OPENING}${crc32(body).toString(16).padStart(8, "0")}",`
}
