declare const brand: unique symbol
type Branded<Name extends string> = string & { readonly [brand]: Name }

export type RunId = Branded<"RunId">
export type NodeId = Branded<"NodeId">
/** Names one launch. It is journalled before the launch, and is safe as a file name. */
export type TaskId = Branded<"TaskId">

export function taskIdOf(runId: RunId, launchNumber: number): TaskId {
  return `${runId}.${launchNumber}` as TaskId
}

/** Orders ids by UTF-16 code units, the same in every locale. */
export function compareIds(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0
}
