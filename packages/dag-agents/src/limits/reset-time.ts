/** When a limit ends, from the ways in which providers say it. All times are in epoch milliseconds. */

const MINUTE_MS = 60_000
const DAY_MS = 24 * 60 * MINUTE_MS
const UNIT_MS = { ms: 1, s: 1000, m: MINUTE_MS, h: 60 * MINUTE_MS, d: DAY_MS }
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
const WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
/** A clock time that passed this recently is a reset that is running late, and not tomorrow's. */
const LATE_MS = 60 * MINUTE_MS
/** No limit lasts longer than a month, so a time beyond that was misread. */
const MOST_AHEAD_MS = 35 * DAY_MS

const CUE = String.raw`\b(?:try again|retry|resets?|regain access|available again|until)`
const AMOUNT = String.raw`(\d+(?:\.\d+)?)\s*(ms|milliseconds?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?)(?![a-z])`
const EPOCH = /(?:\||resets?_?at\W{1,6})(\d{10}(?:\d{3})?)\b/i
const SECONDS = /(?:resets_in_seconds|retry[-_]?after|retry_?delay)\W{1,6}(\d+(?:\.\d+)?)|requested (\d+)s retry delay/i
const DELAY = new RegExp(
  String.raw`(?:${CUE}\s+(?:in|after)|\bwait(?: for)?)\s+(?:~|about )?((?:${AMOUNT}[\s,]*(?:and )?)+)`,
  "i",
)
const MOMENT = new RegExp(
  String.raw`${CUE}(?:[ _]?(?:at|on|after))?\W{1,6}` +
    String.raw`(?:(?<weekday>${WEEKDAYS.join("|")})[a-z]*,? |today |(?<tomorrow>tomorrow) )?` +
    String.raw`(?:(?<isoDate>\d{4}-\d\d-\d\d)|(?<month>${MONTHS.join("|")})[a-z]*\.? (?<day>\d\d?)(?:st|nd|rd|th)?(?:,? (?<year>\d{4}))?)?` +
    String.raw`(?:[T, ]*(?:at )?(?<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?<minute>\d\d))?(?::(?<second>\d\d)(?:\.\d+)?)?\s?(?<half>[ap]m)?` +
    String.raw`(?<zone>\s?\([\w/+-]+\)|\s?(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|\s?(?:Z|UTC|GMT|[ECMP][SD]?T|CES?T|[BIJ]ST)\b)?)?`,
  "gi",
)

const DAY_FIRST = new RegExp(String.raw`(?<![\d:])(\d\d?)(?:st|nd|rd|th)? ((?:${MONTHS.join("|")})[a-z]*)`, "i")

type Parts = Record<string, string | undefined>

/** A time with no zone is in `localZone`, or else the system's. Undefined if there is none to read, or it has passed. */
export function resetTimeOf(text: string, nowMs: number, localZone?: string): number | undefined {
  const atMs = relativeTime(text, nowMs) ?? epochTime(text) ?? calendarTime(text, nowMs, localZone)
  return atMs !== undefined && atMs >= nowMs && atMs < nowMs + MOST_AHEAD_MS ? Math.ceil(atMs) : undefined
}

/** This comes first, since it holds even if the provider's clock and ours differ. */
function relativeTime(text: string, nowMs: number): number | undefined {
  const delay = DELAY.exec(text.replace(/\ban? (?=minute|hour|day)/i, "1 "))?.[1]
  if (delay) {
    return [...delay.toLowerCase().matchAll(new RegExp(AMOUNT, "g"))].reduce((atMs, [, amount, unit]) => {
      const name = /^(ms|milli)/.test(unit!) ? "ms" : (unit![0] as keyof typeof UNIT_MS)
      return atMs + Number(amount) * UNIT_MS[name]
    }, nowMs)
  }
  const seconds = SECONDS.exec(text)
  return seconds ? nowMs + Number(seconds[1] ?? seconds[2]) * 1000 : undefined
}

function epochTime(text: string): number | undefined {
  const digits = EPOCH.exec(text)?.[1]
  return digits ? Number(digits.padEnd(13, "0")) : undefined
}

function calendarTime(text: string, nowMs: number, localZone: string | undefined): number | undefined {
  const all = [...text.replace(DAY_FIRST, "$2 $1").matchAll(MOMENT)].map(({ groups }): Parts => groups!)
  const parts = all.find(({ hour, month, isoDate }) => hour ?? month ?? isoDate)
  if (!parts) return undefined
  const { hour = "0", minute = "0", second = "0", half, zone } = parts
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour)
  const clockMs = ((hours * 60 + Number(minute)) * 60 + Number(second)) * 1000
  const offsetAt = offsetsOf(zone?.replaceAll(/[\s()]/g, "") ?? localZone)
  if (!offsetAt) return undefined
  return daysOf(parts, new Date(nowMs + offsetAt(nowMs)))
    .map((dayMs) => dayMs + clockMs - offsetAt(dayMs + clockMs - offsetAt(dayMs + clockMs)))
    .find((atMs) => atMs > nowMs - (parts.month ? DAY_MS : LATE_MS))
}

/** The midnights that may be meant, earliest first. Like `today`, they are wall times written as UTC. */
function daysOf({ isoDate, year, month, day, weekday, tomorrow }: Parts, today: Date): number[] {
  if (isoDate) return [Date.parse(isoDate)]
  if (month) {
    const years = year ? [Number(year)] : [today.getUTCFullYear(), today.getUTCFullYear() + 1]
    return years.map((each) => Date.UTC(each, MONTHS.indexOf(month.toLowerCase()), Number(day)))
  }
  const midnightMs = Math.floor(today.getTime() / DAY_MS) * DAY_MS
  if (tomorrow) return [midnightMs + DAY_MS]
  const days = Array.from({ length: 9 }, (_, index) => midnightMs + (index - 1) * DAY_MS)
  return days.filter((dayMs) => !weekday || WEEKDAYS[new Date(dayMs).getUTCDay()] === weekday.toLowerCase())
}

/** How far a zone is ahead of UTC at any moment. Undefined for an unknown zone, or an abbreviation: those are ambiguous. */
function offsetsOf(zone: string | undefined): ((atMs: number) => number) | undefined {
  const fixedMs = zone === undefined ? undefined : offsetMsOf(zone)
  if (fixedMs !== undefined) return () => fixedMs
  if (zone !== undefined && !zone.includes("/")) return undefined
  try {
    const format = new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" })
    return (atMs) => (Number.isNaN(atMs) ? 0 : offsetMsOf(format.formatToParts(atMs).at(-1)!.value)!)
  } catch {
    return undefined
  }
}

function offsetMsOf(text: string): number | undefined {
  const [whole, sign, hours = 0, minutes = 0] = /^(?:Z|UTC|GMT)?(?:([+-])(\d\d?):?(\d\d)?)?$/i.exec(text) ?? []
  return whole ? (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * MINUTE_MS : undefined
}
