import { useEffect, useState } from "preact/hooks"
import { useHidden } from "./use-hidden.ts"

/** The time. While it `matters`, a component that can be seen is drawn again each second. */
export function useNow(matters: boolean): string {
  const isTicking = !useHidden() && matters
  const [, setTicks] = useState(0)
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setTicks((ticks) => ticks + 1), 1000) : undefined
    return () => clearInterval(timer)
  }, [isTicking])
  return new Date().toISOString()
}
