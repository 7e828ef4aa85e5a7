export { until } from "@omo-dag/core/testing"

/** The refusal with which `work` rejects. */
export function refusalOf(work) {
  return work.then(
    (value) => Promise.reject(new Error(`Expected a refusal, and got ${JSON.stringify(value)}`)),
    (refusal) => refusal.toJSON(),
  )
}
