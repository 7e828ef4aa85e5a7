// If one of these fails, the change needs a migration. The fixtures are never written again.
import { $ } from "bun"
import { describe, expect, test } from "bun:test"
import { join } from "node:path"
import { KEPT_STATES, restored } from "./testing/kept-state.ts"
import { statesOf } from "./testing/project.ts"

const RUNS = {
  landed: ["completed", { corrected: "completed", after: "completed" }],
  failed: ["failed", { broken: "failed", skipped: "skipped", large: "completed" }],
  fanned: ["completed", { list: "completed", each: "completed", "each[0]": "completed", "each[1]": "completed" }],
  amended: ["completed", { a: "completed" }],
  cancelled: ["cancelled", { ask: "cancelled" }],
  approved: ["completed", { ask: "completed" }],
  asking: ["paused", { ask: "blocked", later: "pending" }],
  paused: ["paused", { first: "completed", second: "pending" }],
}

describe.each(KEPT_STATES)("%s", (name) => {
  test("every run is listed, read and audited", async () => {
    const { json, events, runs } = await restored(name)
    const listed = await json("ls")
    expect(listed.damaged).toBeUndefined()
    expect(listed.runs.map(({ runId }) => runId).toSorted()).toEqual(Object.values(runs).toSorted())
    for (const [key, [status, states]] of Object.entries(RUNS)) {
      const [snapshot, audit, seen] = await Promise.all([json("status", key), json("audit", key), events(key)])
      expect([key, snapshot.status, statesOf(snapshot)]).toEqual([key, status, states])
      expect(audit).toMatchObject({ ok: true, events: seen.length, commits: { landed: 2, paused: 1 }[key] ?? 0 })
    }
  })

  test("outputs, transcripts, changes and evidence are whole, and the same plan reuses its run", async () => {
    const { dag, json, kept, runs } = await restored(name)
    const printed = async (...args) => (await dag(...args)).stdout
    expect(await printed("output", "failed", "large")).toBe("a long output\n".repeat(1000))
    expect(JSON.parse(await printed("output", "fanned", "each"))).toEqual(["x\n", "経路\n"])
    expect(await printed("output", "amended", "a")).toBe("mended\n")
    expect(await printed("logs", "failed", "broken", "--attempt", "1")).toBe("it broke\n")
    expect(await printed("diff", "landed")).toMatch(/a\.txt[^]*\+2[^]*b\.txt/)
    expect(await printed("report", "landed")).toContain("dag/landed")
    expect(await json("run", join(kept, "landed.json"))).toMatchObject({
      runId: runs.landed,
      snapshot: { accepted: true, generation: 1 },
    })
  })

  test("a paused run is resumed and lands, an approval is answered, and a failed run is retried", async () => {
    const { json, cwd } = await restored(name)
    expect(await json("resume", "paused")).toMatchObject({ exit: 0, snapshot: { accepted: true } })
    expect(await $`git show dag/paused:second.txt`.cwd(cwd).text()).toBe("first\n")
    expect(await json("audit", "paused")).toMatchObject({ ok: true, commits: 2 })
    await json("approve", "asking")
    expect(await json("wait", "asking")).toMatchObject({ exit: 0, nodes: { later: { output: "approved\n" } } })
    await json("retry", "failed")
    expect(await json("wait", "failed")).toMatchObject({ exit: 1, snapshot: { generation: 2 } })
  })
})
