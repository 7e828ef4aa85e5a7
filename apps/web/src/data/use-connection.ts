import { useEffect, useState } from "preact/hooks"
import { Refused, sleep } from "./api.ts"

const RETRY_MS = 1000

/**
 * Runs `read` until it has finished, again after each break, and afresh when `inputs` change. A browser allows all its
 * tabs six connections to one server, so a hidden tab lets go. It returns what went wrong, until `read` calls `recovered`.
 */
export function useConnection(
  read: (signal: AbortSignal, recovered: () => void) => Promise<void>,
  inputs: unknown[],
): unknown {
  const isVisible = useVisibility()
  const [fault, setFault] = useState<unknown>()
  useEffect(() => {
    if (!isVisible) return undefined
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
  }, [isVisible, ...inputs])
  return fault
}

/** A tab that was opened in the background still loads, so that it is ready. */
function useVisibility(): boolean {
  const [isVisible, setVisible] = useState(true)
  useEffect(() => {
    const follow = (): void => setVisible(!document.hidden)
    const timer = setTimeout(follow, RETRY_MS)
    document.addEventListener("visibilitychange", follow)
    return () => {
      clearTimeout(timer)
      document.removeEventListener("visibilitychange", follow)
    }
  }, [])
  return isVisible
}
