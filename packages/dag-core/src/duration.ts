const UNIT_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 }
const PART = /(\d+(?:\.\d+)?) ?(ms|d|h|m|s) ?/gy

/** Timers overflow a little beyond this. */
export const MAX_DURATION_MS = 24 * UNIT_MS.d

/** Milliseconds of `90s`, `1h30m` or `250ms`; undefined for anything else. Units must descend. */
export function parseDuration(text: string): number | undefined {
  let totalMs = 0
  let lastUnitMs = Infinity
  let consumed = 0
  for (const [part, amount, unit] of text.matchAll(PART)) {
    const unitMs = UNIT_MS[unit as keyof typeof UNIT_MS]
    if (unitMs >= lastUnitMs) return undefined
    totalMs += Number(amount) * unitMs
    lastUnitMs = unitMs
    consumed += part.length
  }
  return consumed > 0 && consumed === text.length ? Math.round(totalMs) : undefined
}

/** A duration for people: `250ms`, `1.5s`, `2m5s`, `1h30m`. */
export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)}ms`
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))}s`
  const seconds = Math.round(ms / 1000)
  const minutes = Math.floor(seconds / 60)
  if (minutes < 60) return `${minutes}m${seconds % 60 ? `${seconds % 60}s` : ""}`
  return `${Math.floor(minutes / 60)}h${minutes % 60 ? `${minutes % 60}m` : ""}`
}
