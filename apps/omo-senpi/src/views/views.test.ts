import { stripVTControlCharacters } from "node:util"
import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { held, library, reached, until } from "@omo-dag/engine/testing"
import { listLines } from "./list.ts"
import { runLines } from "./run.ts"
import { widgetLines } from "./widget.ts"

const plain = (columns) => ({ columns, paint: (_colour, text) => text })
const timeless = (lines) =>
  lines.map((line) => line.replaceAll(/\d+:\d\d|[\d.]+m?s\b/g, "T").replaceAll(/dag_\w+/g, "RUN"))

/** A run in which `a` has completed, `b` has failed, and up to 12 of `count` others are running. */
async function midway(count) {
  const place = library()
  const engine = await place.engine()
  const others = Array.from({ length: count }, (_, index) => held(`n${index}`, "a"))
  const nodes = [held("a"), held("b", "a"), ...others, held("y", "b"), held("z", "y")]
  const run = await engine.start({ key: "k", concurrency: 12, nodes })
  ;(await place.called("a")).finish()
  ;(await place.called("b")).fail("it broke")
  await reached(engine, run, "b", "failed")
  await until(() => place.calls.length === 2 + Math.min(count, 12))
  return reached(engine, run, `n${Math.min(count, 12) - 1}`, "running")
}

test("a small run shows every node by wave, and the widget what each running one is doing", async () => {
  const run = await midway(2)
  expect(timeless(runLines(plain(80), run))).toEqual([
    "● k  running  RUN",
    "  1/6 completed, 2 pending, 2 running, 1 failed · T",
    "Wave 1",
    "  ✓ a   completed  T",
    "Wave 2",
    "  ✗ b   failed     T",
    "    it broke",
    "  ● n0  running    T",
    "  ● n1  running    T",
    "Wave 3",
    "  · y   pending    waits for b",
    "Wave 4",
    "  · z   pending    waits for y",
    "Next: /dag why RUN b",
    "      /dag retry RUN b",
  ])
  const activities = new Map([
    [run.nodes[2].taskId, { activity: "bash npm test", at: new Date().toISOString() }],
    [run.nodes[3].taskId, { activity: "thinking", at: new Date(Date.now() - 90_000).toISOString() }],
  ])
  expect(timeless(widgetLines(plain(80), [run], activities))).toEqual([
    "● k  1/6 · 1 failed · T · /dag RUN",
    "  ● n0  T  bash npm test",
    "  ● n1  T  silent for T: thinking",
    expect.stringMatching(/^ {2}✗ b +it broke$/),
  ])
})

test("a large run counts the nodes that need no attention, and the widget never passes the host's 10 rows", async () => {
  const run = await midway(200)
  const lines = runLines(plain(80), run)
  expect(lines).toContain("Wave 2  1 failed, 12 running, 188 scheduled")
  expect(lines.at(-3)).toBe("Waves 3–4  2 pending")
  expect(lines.length).toBeLessThan(20)
  expect(widgetLines(plain(80), [run], new Map()).slice(9)).toEqual(["  + 4 running, 1 failed"])
  const crowd = Array.from({ length: 5 }, () => ({ ...run }))
  expect(widgetLines(plain(80), crowd, new Map()).slice(9)).toEqual(["and 2 more: /dag"])
})

test("a narrow terminal drops whole figures, wraps a failure, and allows for spacing marks", async () => {
  const run = await midway(2)
  run.nodes[1].error = { message: "The check npm test failed with exit code 1" }
  expect(runLines(plain(30), run).join("\n")).toContain("    The check npm test failed\n    with exit code 1\n")
  const activities = new Map([[run.nodes[2].taskId, { activity: "कि".repeat(20) }]])
  expect(timeless(widgetLines(plain(30), [run], activities)).slice(0, 2)).toEqual([
    "● k  1/6 · 1 failed · T",
    `  ● n0  T  ${"कि".repeat(7)}…`,
  ])
})

test("no text of a user or an agent reaches the terminal as a code, or makes a line too wide", async () => {
  const base = await midway(2)
  const pieces = ["\u001B[2J", "\u001B]0;title\u0007", "\u001B", "\u009B1m", "\r", "\n", "\t", "\u202E", "漢字", "🙂"]
  const text = fc.string({ unit: fc.constantFrom(...pieces, " ", "word", "x".repeat(50)), maxLength: 20 })
  const paint = (_colour, words) => `\u001B[31m${words}\u001B[39m`
  const holds = (name, words, columns) => {
    const error = { code: "task_error", message: words }
    const nodes = base.nodes.map((node) => ({ ...node, label: name, error: node.error && error }))
    nodes.push({ ...nodes[2], id: name, dependsOn: [name] })
    const waves = [...base.waves, { index: 4, nodeIds: [name] }]
    const run = { ...base, name, runKey: name, branch: name, error, nodes, waves }
    const activity = { activity: "writing", lastAssistantLine: words, at: run.updatedAt }
    const lines = [
      ...runLines({ columns, paint }, run),
      ...widgetLines({ columns, paint }, [run], new Map([[nodes[2].taskId, activity]])),
      ...listLines({ columns, paint }, { runs: [run], damaged: [{ runId: run.runId, message: words }] }),
    ]
    for (const line of lines) {
      expect(line.replaceAll(/\u001B\[(31|39|0)m/g, "")).not.toMatch(/\p{Cc}|\p{Bidi_Control}/u)
      expect(Bun.stringWidth(stripVTControlCharacters(line))).toBeLessThanOrEqual(columns)
    }
  }
  await fc.assert(fc.property(text, text, fc.integer({ min: 20, max: 200 }), holds), { seed: 5, numRuns: 100 })
})

test("the widget does not offer to resume a run that waits for an approval", async () => {
  const engine = await library().engine()
  const { snapshot } = await (await engine.start({ key: "k", nodes: [{ id: "ship", approval: "Ship it?" }] })).done()
  expect(timeless(widgetLines(plain(80), [snapshot], new Map()))).toEqual([
    "‖ k  0/1 · paused (it waits for an approval) · /dag RUN",
    "  ◌ ship  asks: Ship it?",
  ])
})
