import { useMemo, useState } from "preact/hooks"
import { exposed, shown } from "../parts/legible.ts"
import { follow, type Input, request, textOf } from "./api.ts"
import { useConnection } from "./use-connection.ts"

/** How much of a text the page holds. */
export const MOST_CHARS = 200_000
const DRAW_EVERY_MS = 80

export interface Text {
  /** Undefined until some of it has come, or it has proved empty. */
  text?: string
  /** Whether there is more than `text`. */
  isCut: boolean
  fault?: unknown
}

/** The end of a transcript, or the start of an output or a diff, fit to be shown. Another `input` needs another `key`. */
export function useText<Called extends "logs" | "output" | "diff">(
  name: Called,
  input: Input<Called>,
  version?: unknown,
): Text {
  const [held, setHeld] = useState<{ raw?: string; isCut: boolean }>({ isCut: false })
  const fault = useConnection(
    async (signal, recovered) => {
      const response = await (name === "logs" ? follow : request)(name, input, signal)
      recovered()
      let [raw, isCut] = ["", Number(response.headers.get("skipped-bytes")) > 0]
      let timer: ReturnType<typeof setTimeout> | undefined
      const draw = (): void => {
        timer = undefined
        if (!signal.aborted) setHeld({ raw, isCut })
      }
      for await (const piece of textOf(response)) {
        raw += piece
        if (raw.length > MOST_CHARS) {
          ;[raw, isCut] = [name === "logs" ? raw.slice(-MOST_CHARS) : raw.slice(0, MOST_CHARS), true]
          if (name !== "logs") break
        }
        timer ??= setTimeout(draw, DRAW_EVERY_MS)
      }
      draw()
    },
    [version],
  )
  const text = useMemo(() => held.raw && (name === "diff" ? exposed : shown)(held.raw), [held.raw])
  return { text, isCut: held.isCut, fault }
}
