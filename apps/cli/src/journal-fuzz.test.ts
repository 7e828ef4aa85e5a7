import { expect, test } from "bun:test"
import { writeFileSync } from "node:fs"
import { damaged, samples } from "@omo-dag/core/testing/fuzz"
import { openEngine, Refusal } from "@omo-dag/engine"
import { KEPT_STATES, restored, sealed } from "./testing/kept-state.ts"
import { jsonLines } from "./testing/project.ts"

test("a journal with sound checksums and nonsense in it costs only its own run", async () => {
  const p = await restored(KEPT_STATES.at(-1))
  const engine = await openEngine({ cwd: p.cwd, stateDir: p.stateDir })
  p.defer(() => engine.close())
  const codes = new Set()
  for (const key of ["landed", "failed", "fanned", "amended"]) {
    const runId = p.runs[key]
    const commits = jsonLines(p.read(p.journal(runId)))
    for (const [index, nonsense] of (await samples(damaged([commits]), 50)).entries()) {
      writeFileSync(p.journal(runId), sealed(nonsense.map((commit) => ({ ...commit }))))
      const reads = ["snapshot", "journal", "report", "timeline"].map((name) => engine[name]({ runId }))
      for (const { reason } of await Promise.allSettled(reads)) {
        if (reason) expect(reason).toBeInstanceOf(Refusal)
        codes.add(reason?.code)
      }
      const others = (await engine.list()).runs.filter((run) => run.runId !== runId)
      expect(others).toHaveLength(Object.keys(p.runs).length - 1)
      if (index > 0) continue
      for (const { code, stderr } of await Promise.all([p.dag("status", runId), p.dag("audit", runId)]))
        expect([code <= 2, /\n +at /.test(stderr)]).toEqual([true, false])
    }
    writeFileSync(p.journal(runId), sealed(commits))
  }
  expect([...codes]).toContain("journal_corrupt")
})
