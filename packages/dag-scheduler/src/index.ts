export { type Decision, nodeNamed } from "./decision.ts"
export { Loop } from "./loop.ts"
export { SlotPool } from "./slots.ts"
export { step } from "./step.ts"
