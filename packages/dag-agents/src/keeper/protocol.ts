import {
  type Activity,
  type Allowance,
  type Finding,
  isMapping,
  type Launch,
  type Message,
  type RefusalJson,
  type Spending,
  type TaskId,
} from "@omo-dag/core"
import type { Environment } from "../drivers/driver.ts"

/** The runner's methods, between a greeting and a farewell. The owner asks nothing until it is welcome. */
export type ToKeeper =
  | { type: "hello"; env: Environment }
  | { type: "start"; launch: Launch }
  | { type: "attach" | "stop"; taskId: TaskId }
  | { type: "send"; taskId: TaskId; message: Message }
  | { type: "allow"; allowance: Allowance }
  /** The keeper answers by closing the channel: if it has nothing left to do, after its last sweep. */
  | { type: "bye" }

export type FromKeeper =
  | { type: "welcome" }
  | { type: "found"; taskId: TaskId; finding: Finding }
  | { type: "activity"; activity: Activity }
  | { type: "spent"; taskId: TaskId; spending: Spending }
  /** This owner will not be served, and must not connect again. */
  | { type: "refused"; refusal: RefusalJson }

/**
 * Whether a message has the parts that the keeper itself reads, since a fault there would cost all of its attempts.
 * Any other fault in a launch fails only that launch. It is no schema, because the keeper does not load zod.
 */
export function isToKeeper(message: ToKeeper): boolean {
  const isText = (value: unknown): boolean => typeof value === "string"
  const isListOf = (list: unknown, fits: (item: unknown) => boolean): boolean => Array.isArray(list) && list.every(fits)
  switch (message.type) {
    case "hello":
      return isMapping(message.env)
    case "start": {
      const { launch } = message
      return (
        isMapping(launch) && isText(launch.taskId) && isMapping(launch.agent) && isListOf(launch.messages, isMapping)
      )
    }
    case "send":
      return isText(message.taskId) && isMapping(message.message) && isText(message.message.text)
    case "attach":
    case "stop":
      return isText(message.taskId)
    case "allow": {
      const { allowance } = message
      const isSpending = (value: unknown): boolean =>
        isMapping(value) && Object.values(value).every((amount) => typeof amount !== "object" || !amount)
      const isCounted = (pair: unknown): boolean => Array.isArray(pair) && isSpending(pair[1])
      return isMapping(allowance) && isSpending(allowance.left) && isListOf(allowance.counted, isCounted)
    }
    default:
      return (message.type satisfies "bye") === "bye"
  }
}
