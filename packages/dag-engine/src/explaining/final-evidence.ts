import { allNodes, type Evidence, finalLists, passKey, type RunState } from "@omo-dag/core"

/** What acceptance found, oldest first. It includes the passes of nodes that stood in for a final check. */
export function finalEvidenceOf(run: RunState): Evidence[] {
  const { accepted, verified, finalEvidence } = run
  if (!accepted || !verified) return [...finalEvidence]
  const keyOf = (evidence: Evidence): string =>
    passKey(evidence, typeof verified === "string" ? evidence.workspace.head : evidence.workspace)
  const unseen = new Set(finalLists(run).flatMap(({ checks }) => checks.map((check) => passKey(check, verified))))
  const isFirstPass = (evidence: Evidence): boolean => evidence.passed && unseen.delete(keyOf(evidence))
  finalEvidence.forEach(isFirstPass)
  const reused = allNodes(run).flatMap(({ evidence }) => evidence.filter(isFirstPass))
  return [...finalEvidence, ...reused].toSorted((a, b) => Date.parse(a.at) - Date.parse(b.at))
}
