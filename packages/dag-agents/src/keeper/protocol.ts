import type { Activity, Allowance, Finding, Launch, Message, RefusalJson, Spending, TaskId } from "@omo-dag/core"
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
