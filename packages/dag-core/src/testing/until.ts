/** Only ends a wait that would never end, with a message that names it. */
const PATIENCE_MS = 60_000

/** Resolves with the first truthy value that `condition` gives. */
export async function until<Value>(condition: () => Value) {
  for (const deadlineMs = Date.now() + PATIENCE_MS; Date.now() < deadlineMs; await Bun.sleep(10)) {
    const value = await condition()
    if (value) return value
  }
  throw new Error(`This never became true: ${condition}`)
}
