import { awaitsResume, type Clock, isTerminal, type RunRow } from "@omo-dag/core"

const PROBE_EVERY_MS = 25

export interface WatchedLease {
  isHeld(): boolean
  /** The run as a reader sees it now. */
  read(): Promise<RunRow>
  /** Resumes the run, under this process or under whichever was quicker. */
  claim(): Promise<unknown>
}

/** Resolves once nobody holds the lease, or on `signal`. A lease is a kernel lock, so there is no expiry to wait out. */
export async function untilFree(isHeld: () => boolean, clock: Clock, signal: AbortSignal): Promise<void> {
  while (!signal.aborted && isHeld()) await new Promise<void>((resolve) => clock.after(PROBE_EVERY_MS, resolve))
}

/** Whether a run stands still only because its owner has gone. */
export function isAbandoned({ status, pause, autoDag }: RunRow): boolean {
  return !isTerminal(status) && pause?.reason !== "approval" && !awaitsResume(pause?.reason, autoDag)
}

/** Claims a run as soon as its owner has gone, for as long as it is another's and was not put to rest on purpose. */
export async function watchLease(
  lease: WatchedLease,
  isOurs: () => boolean,
  clock: Clock,
  signal: AbortSignal,
): Promise<void> {
  while (!isOurs()) {
    await untilFree(() => !isOurs() && lease.isHeld(), clock, signal)
    if (signal.aborted || isOurs()) return
    const row = await lease.read()
    if (signal.aborted || !isAbandoned(row)) return
    await lease.claim()
  }
}
