import { useEffect, useState } from "preact/hooks"

/** The time. While `isTicking`, the component is drawn again each second. */
export function useNow(isTicking: boolean): string {
  const [, setTicks] = useState(0)
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setTicks((ticks) => ticks + 1), 1000) : undefined
    return () => clearInterval(timer)
  }, [isTicking])
  return new Date().toISOString()
}
