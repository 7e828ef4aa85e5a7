import { plainText } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useEffect, useState } from "preact/hooks"
import { explanationOf } from "../data/api.ts"
import { IconButton } from "./icons.tsx"

const SHOWN_MS = 4000

interface Told {
  message: string
  isRefusal: boolean
}

let tell: (told: Told | undefined) => void

/** What became of the last control. A refusal stays until it is dismissed. */
export function Outcome(): JSX.Element {
  const [told, setTold] = useState<Told>()
  tell = setTold
  useEffect(() => {
    const timer = told?.isRefusal === false ? setTimeout(() => setTold(undefined), SHOWN_MS) : undefined
    return () => clearTimeout(timer)
  }, [told])
  return (
    <div class="outcome" role="status">
      {told && (
        <div role={told.isRefusal ? "alert" : undefined}>
          <span>{plainText(told.message)}</span>
          <IconButton icon="close" label="Dismiss" onClick={() => setTold(undefined)} />
        </div>
      )}
    </div>
  )
}

/** Applies a control, and gives what to say of it. */
export type Act = () => Promise<string>

/** `perform` takes one control at a time, and resolves with whether it was accepted. */
export function useControl(onRefusal = (message: string): void => tell({ message, isRefusal: true })): {
  isBusy: boolean
  perform: (act: Act) => Promise<boolean>
} {
  const [isBusy, setBusy] = useState(false)
  async function perform(act: Act): Promise<boolean> {
    if (isBusy) return false
    setBusy(true)
    tell(undefined)
    try {
      tell({ message: await act(), isRefusal: false })
      return true
    } catch (error) {
      onRefusal(explanationOf(error))
      return false
    } finally {
      setBusy(false)
    }
  }
  return { isBusy, perform }
}
