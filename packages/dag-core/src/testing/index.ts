export { scriptedSpec } from "./scripted-spec.ts"
export { until } from "./until.ts"
