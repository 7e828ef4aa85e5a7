export type { AgentCall, AgentFunction, PiEvent, PiHost, PiSession, PiSessionRequest } from "@omo-dag/agents"
export {
  type Activity,
  type Counts,
  type Diagnostic,
  type Evidence,
  formatDuration,
  type Identity,
  joinWords,
  type NodeError,
  type NodeId,
  type NodeResult,
  type NodeSnapshot,
  type NodeStatus,
  type OverflowEvent,
  type PlanDefinition,
  plural,
  type Problem,
  Refusal,
  type RefusalCode,
  type RefusalJson,
  type RunEvent,
  type RunId,
  type RunResult,
  type RunRow,
  type RunStats,
  type RunStatus,
  type Settings,
  type Snapshot,
  statsOf,
  type TaskId,
} from "@omo-dag/core"
export type { EngineOptions } from "./context.ts"
export { type Engine, openEngine, type StartOptions } from "./engine.ts"
export type { Need } from "./explaining/needs.ts"
export type { Landing, NodeCost, Report } from "./explaining/report.ts"
export type { NodeTime, Span, Timeline } from "./explaining/timeline.ts"
export type { Cause, Explanation } from "./explaining/why.ts"
export type { RequestProgress } from "./operations/auto-dag.ts"
export type { Checkup, Diagnosis } from "./operations/doctor.ts"
export type { RunHandle } from "./operations/starting.ts"
export type { WorkerHandle, WorkerNews } from "./operations/worker.ts"
export type { Placement } from "./placement.ts"
export type { PlanSource } from "./prepare.ts"
export type { NodeActivity, RunView } from "./reading/watch.ts"
