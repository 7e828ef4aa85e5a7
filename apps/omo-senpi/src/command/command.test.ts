import { expect, test } from "bun:test"
import { held, library, reached } from "@omo-dag/engine/testing"
import { runCommand } from "./command.ts"
import { complete } from "./complete.ts"

/** `/dag` on a real engine. `type` gives what the person is told. */
async function terminal() {
  const place = library()
  const engine = await place.engine({ sessionId: "session" })
  let told
  const ctx = { mode: "tui", ui: { notify: (text, level) => (told = `${level}: ${text}`) } }
  const conversation = { ctx, engine: async () => engine, safely: async (work) => work() }
  return {
    place,
    engine,
    type: async (args) => (await runCommand(conversation, args), told.replaceAll(/dag_\w+/g, "RUN")),
    completions: async (typed) =>
      (await complete(conversation, typed))?.map(({ value }) => value.replace(/dag_\w+/, "RUN")),
  }
}

test("the controls steer a live run, and complete to the runs and nodes that they apply to", async () => {
  const { place, engine, type, completions } = await terminal()
  expect(await type("")).toContain("This conversation has no runs.")
  const plan = { key: "k", nodes: [held("the first"), held("b")] }
  const run = await engine.start(plan)
  await reached(engine, run, "b", "running")
  expect(await type("")).toMatch(/^info: ● k {2}running {2}0\/2 {2}RUN/)
  expect(await type("k")).toContain("Wave 1\n  ● the first  running")

  expect(await completions("re")).toEqual(["resume ", "retry ", "reject "])
  expect(await completions("pause ")).toEqual(["pause RUN"])
  expect(await completions("resume ")).toBeUndefined()
  expect(await completions("send k t")).toEqual(['send k "the first"'])
  expect(await completions("send k b")).toBeUndefined()
  expect(await completions("send none ")).toBeUndefined()

  expect(await type('send k "the first" Hello.')).toStartWith('error: Node "the first" cannot take a message')
  expect(await type("cancel k b")).toBe("info: Cancelled b.\nRUN is running.")
  await reached(engine, run, "b", "cancelled")
  expect(await completions("retry k ")).toEqual(["retry k b"])
  expect(await type("pause k")).toBe("info: RUN is paused (on request).")
  expect(await type("resume k")).toBe("info: RUN is running.")
  expect(await type("retry k")).toBe("info: Retrying b.\nRUN is running.")

  place.write("new plan.json", { ...plan, nodes: [...plan.nodes, held("c")] })
  expect(await type('amend k "new plan.json" --dry-run')).toBe("info: Added: c\nThis was a dry run.")
  expect(await type('amend k "new plan.json"')).toBe("info: Added: c\nRUN is running.")
  await place.called("c")
})

test("verify, finalize and approve take a repaired run to acceptance", async () => {
  const { place, engine, type, completions } = await terminal()
  const git = "git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start"
  Bun.spawnSync(["sh", "-c", git], { cwd: place.cwd, env: place.env })
  const settled = async () => (await engine.wait({ runId: "k" })).snapshot
  await engine.start({
    key: "k",
    agents: { strict: { driver: "command", command: "echo", args: ["FAIL"] } },
    nodes: [{ id: "a", run: "true", checks: ["test -e repaired"] }],
    finalJudgment: { criterion: "It is good.", subagent_type: "strict" },
  })
  await settled()
  expect(await type("k")).toEndWith("Next: /dag why RUN a\n      /dag retry RUN a\n      /dag verify RUN a")
  expect(await completions("why k ")).toEqual(["why k a"])
  expect(await type("why k a")).toMatch(/^info: ✗ a failed: the check .*repaired.*\nNext: \/dag retry RUN a$/)
  place.write("repaired", "")
  expect(await type("verify k a")).toStartWith("info: Verifying a.")
  const { generation } = await settled()
  expect(await type("k")).toEndWith("/dag approve RUN")
  await type("finalize k")
  expect(await settled()).toMatchObject({ status: "failed", generation: generation + 1 })
  expect(await type("approve k")).toBe("info: RUN is completed.")
  expect(await type("show k")).toContain("Accepted:")
})

test("the person raises a budget that is spent", async () => {
  const { engine, type } = await terminal()
  await (await engine.start({ key: "k", budget: { time: "1ms" }, nodes: [held("a")] })).done()
  expect(await type("k")).toMatch(/Next: \/dag resume RUN --budget time=\d/)
  expect(await type("resume k")).toMatch(/^error: .* --budget time=/)
  expect(await type("resume k --budget usd=5")).toContain("cannot report cost")
  await type("resume k --budget 2h")
  expect((await engine.snapshot({ runId: "k" })).budget.timeMs).toBe(7_200_000)
})

test("bad usage names the fault and the right form", async () => {
  const { type } = await terminal()
  expect(await type("send k a")).toBe("error: MESSAGE is missing.\nUsage: /dag send RUN NODE MESSAGE")
  expect(await type("pause k --later")).toBe('error: "--later" is not expected.\nUsage: /dag pause RUN [--now]')
  expect(await type("resume")).toBe("error: RUN is missing.\nUsage: /dag resume RUN [--budget NAME=TOTAL]")
  expect(await type("follow k")).toStartWith('error: "follow" is none of show, why, pause, resume, ')
  expect(await type("constructor")).toStartWith('error: There is no run "constructor".\n/dag lists the runs')
  expect(await type("help")).toContain("verify RUN NODE")
})

test("the person answers an approval", async () => {
  const { engine, type } = await terminal()
  const nodes = [{ id: "ship", approval: "Ship it?" }]
  await (await engine.start({ key: "k", nodes })).done()
  expect(await type("k")).toMatch(/asks: Ship it\?[^]*\/dag approve RUN ship/)
  await type("reject k ship")
  expect((await engine.wait({ runId: "k" })).status).toBe("failed")
  await type("retry k")
  await engine.wait({ runId: "k" })
  await type("approve k ship")
  expect((await engine.wait({ runId: "k" })).status).toBe("completed")
})
