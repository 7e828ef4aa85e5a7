/** A wrapper such as `bunx` passes on the Ctrl-C that the terminal has sent us too. No person presses twice so fast. */
export const ECHO_MS = 250

/** Calls `listener` for each Ctrl-C or SIGTERM, with how many there have been. */
export function onInterrupt(listener: (count: number) => void): void {
  let [count, lastMs] = [0, -Infinity]
  const interrupted = (): void => {
    if (performance.now() - lastMs < ECHO_MS) return
    lastMs = performance.now()
    listener(++count)
  }
  process.on("SIGINT", interrupted).on("SIGTERM", interrupted)
}
