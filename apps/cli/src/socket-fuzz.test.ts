import { expect, test } from "bun:test"
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { createConnection } from "node:net"
import { join } from "node:path"
import { damaged, samples } from "@omo-dag/core/testing/fuzz"
import * as fc from "fast-check"
import { gated, jsonLines, project, statesOf } from "./testing/project.ts"

const GARBAGE = ["", "null", "[]", '"text"', "{", "{}", "\xff\0", "[".repeat(100_000), '{"type":"__proto__"}']

/** Sends lines to the socket of a run's owner or keeper, and waits until it has answered or hung up. */
async function tell(p, role, lines) {
  const locks = join(p.stateDir, "dag/locks")
  const socket = createConnection(
    join(
      locks,
      readdirSync(locks).find((name) => name.endsWith(`.${role}.sock`)),
    ),
  )
  await once(socket, "connect")
  socket.on("error", () => {}).write(lines.map((line) => `${line}\n`).join(""))
  await new Promise((resolve) => socket.once("data", resolve).once("close", resolve))
  socket.destroy()
}

const linesFrom = (messages) =>
  samples(fc.oneof(damaged(messages).map(JSON.stringify), fc.constantFrom(...GARBAGE)), 300)

// On Node, where an exception in a socket's listener ends the process.
test("nonsense on the owner's socket is refused, and its run goes on", async () => {
  const p = project({ runtime: "node" })
  const running = p.start("run", p.plan([gated("a"), gated("b", "a")]))
  await p.launched("a")
  const { runId } = await p.json("status", "plan")
  const { spec } = jsonLines(p.read(p.journal(runId)))[0].events[0]
  const taskId = `${runId}.1`
  const messages = [
    { type: "resume", controlId: "r", automatic: true, budgetTokens: 9 },
    { type: "resume", budgetUsd: 9 },
    { type: "retry", nodeIds: ["b"], prompt: "Again." },
    { type: "send", nodeId: "a", message: "Hello." },
    { type: "amend", spec: { ...spec, plan: { ...spec.plan, nodes: [{}] } }, diagnostics: [] },
    { type: "verify", nodeId: "a" },
    { type: "answer", nodeId: "a", approved: true, note: "Yes." },
    { type: "approve", subject: "tree" },
    { type: "intervene", intervention: { action: "retry", nodeId: "a" }, found: {} },
    // Only the owner itself may tell its loop these.
    { type: "outcome", taskId, outcome: { kind: "succeeded" } },
    { type: "leave", stopAttempts: true },
  ]
  for (const line of await linesFrom(messages)) await tell(p, "owner", [line])

  expect(statesOf(await p.json("status", "plan"))).toEqual({ a: "running", b: "pending" })
  for (const id of ["a", "b"]) p.open(id)
  expect((await running.ended).code).toBe(0)
  expect(p.launchedIds()).toEqual(["a", "b"])
  expect(await p.json("audit", "plan")).toMatchObject({ ok: true })
})

test("nonsense on the keeper's socket costs none of its attempts", async () => {
  const p = project({ runtime: "node" })
  const running = p.start("run", p.plan([gated("a")]))
  await p.launched("a")
  await running.signal("SIGKILL")
  const keeper = await p.keeper()
  const { runId } = await p.json("status", "plan")
  const taskId = `${runId}.9`
  const agent = { driver: "command", name: "odd", command: "true", args: [] }
  const launch = {
    taskId,
    runId,
    nodeId: "n",
    attempt: 1,
    cwd: p.cwd,
    agent,
    prompt: "Go.",
    conversation: taskId,
    messages: [],
  }
  const hello = { type: "hello", env: p.env }
  const messages = [
    { type: "hello", env: {} },
    { type: "start", launch },
    { type: "attach", taskId },
    { type: "stop", taskId },
    { type: "send", taskId: `${runId}.1`, message: { id: 1, text: "Hello." } },
    { type: "allow", allowance: { left: { usd: 1 }, counted: [[taskId, { usd: 0, tokens: 0 }]] } },
  ]
  // A launch's id is good for one start.
  for (const [index, line] of (await linesFrom(messages)).entries())
    await tell(p, "keeper", [JSON.stringify(hello), line.replaceAll(taskId, `${taskId}${index}`), '{"type":"bye"}'])

  expect(await p.keeper()).toBe(keeper)
  p.open("a")
  expect(await p.json("resume", "plan")).toMatchObject({ exit: 0, nodes: { a: { output: "did a" } } })
  expect(p.launchedIds()).toEqual(["a"])
})
