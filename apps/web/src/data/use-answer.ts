import { useRef, useState } from "preact/hooks"
import { call, type Input, type Name, Refused, type Result, sleep } from "./api.ts"
import { useConnection } from "./use-connection.ts"
import { useHidden } from "./use-hidden.ts"

const LEAST_REST_MS = 250
/** These answers replay the journal, which is slow for a huge run and must leave time for the live view. */
const REST_FACTOR = 6

export interface Answer<Value> {
  value?: Value
  fault?: unknown
}

/** The result of an operation, asked for again when `version` changes. With no `input`, it is not asked for. */
export function useAnswer<Called extends Name>(
  name: Called,
  input: Input<Called> | undefined,
  version: unknown,
): Answer<Result<Called>> {
  return useLatest(JSON.stringify(input), version, (signal) => call(name, input, signal))
}

/**
 * What `ask` last gave for this `key`, or its refusal. However fast `version` changes, it asks once at a time and rests
 * between. A hidden tab does not ask.
 */
export function useLatest<Value>(
  key: string | undefined,
  version: unknown,
  ask: (signal: AbortSignal) => Promise<Value>,
): Answer<Value> {
  const [answer, setAnswer] = useState<Answer<Value> & { key: string }>()
  const wanted = useRef({ version, ask })
  wanted.current = { version, ask }
  const isHidden = useHidden()
  const fault = useConnection(
    async (signal, recovered) => {
      while (key !== undefined && !isHidden && !signal.aborted) {
        const [asked, startMs] = [wanted.current, performance.now()]
        try {
          setAnswer({ key, value: await asked.ask(signal) })
        } catch (error) {
          if (!(error instanceof Refused) || error.code === "unauthorized") throw error
          setAnswer({ key, fault: error })
        }
        recovered()
        await sleep(REST_FACTOR * (performance.now() - startMs))
        do await sleep(LEAST_REST_MS)
        while (wanted.current.version === asked.version && !signal.aborted)
      }
    },
    [key, isHidden],
  )
  const latest = answer?.key === key ? answer : undefined
  return { value: latest?.value, fault: fault ?? latest?.fault }
}
