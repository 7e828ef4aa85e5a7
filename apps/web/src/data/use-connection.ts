import { useEffect, useState } from "preact/hooks"
import { Refused, sleep } from "./api.ts"

const RETRY_MS = 1000

/**
 * Runs `read` until it has finished, again after each break, and afresh when `inputs` change. It returns what went
 * wrong, until `read` calls `recovered`.
 */
export function useConnection(
  read: (signal: AbortSignal, recovered: () => void) => Promise<void>,
  inputs: unknown[],
): unknown {
  const [fault, setFault] = useState<unknown>()
  useEffect(() => {
    const ended = new AbortController()
    const { signal } = ended
    void (async () => {
      while (!signal.aborted) {
        try {
          return await read(signal, () => setFault(undefined))
        } catch (error) {
          if (signal.aborted) return
          setFault(error)
          if (error instanceof Refused) return
          await sleep(RETRY_MS)
        }
      }
    })()
    return () => ended.abort()
  }, inputs)
  return fault
}
