import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { held, library, reached } from "@omo-dag/engine/testing"
import { needsOf } from "@omo-dag/engine/text"
import { bar } from "./bar.ts"
import { digestNews } from "./events.ts"
import { describeList } from "./list.ts"
import { panelLines } from "./panel.ts"
import { describeOutcome, describeStatus } from "./run.ts"

const STATES = ["pending", "blocked", "scheduled", "running", "completed", "failed", "cancelled", "skipped"]
const CODES = ["\u001B[2J", "\u001B[45m", "\u001B]8;;x\u001B\\", "\u001B", "\u009B1m", "\r", "\n", "\t", "\b", "\u202E"]
const WIDE = ["漢字", "한글", "ｆｕｌｌ", "ﾊﾝｶｸ", "🙂", "👨‍👩‍👧", "🇯🇵", "❤️", "👍🏽", "#️⃣", "e\u0301", "कि"]

// Tests may be run from a terminal, and then get colour.
const colourless = (lines) => lines.map((line) => line.replaceAll(/\u001B\[(?:[012]|22|3[12369])m/g, ""))
const shown = (lines) =>
  colourless(lines)
    .join("\n")
    .replaceAll(/dag_\w+/g, "RUN")
const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString()
const countsOf = (nodes) => ({
  total: nodes.length,
  ...Object.fromEntries(STATES.map((state) => [state, nodes.filter((node) => node.state === state).length])),
})

/** Makes snapshots and views of any nodes, on the frame of a real run. */
async function runs() {
  const place = library()
  const engine = await place.engine()
  const base = await reached(engine, await engine.start({ key: "k", nodes: [held("a")] }), "a", "running")
  return (parts, fields = {}, rest = {}) => {
    const nodes = parts.map((part) => ({ ...base.nodes[0], ...(part.state && { phase: undefined }), ...part }))
    const snapshot = { ...base, nodes, counts: countsOf(nodes), ...fields }
    return { snapshot, needs: needsOf(snapshot), activities: [], at: ago(0), ...rest }
  }
}

const failed = (id, message) => ({ id, state: "failed", error: { code: "task_error", message, nodeId: id } })
const many = (length, make) => Array.from({ length }, (_, index) => make(index))

test("the panel says what each node does or waits for, and what the run has cost so far", async () => {
  const wait = { agent: "codex", message: "Usage limit reached", until: ago(-7200) }
  const nodes = [
    { id: "done", state: "completed", runStats: { runtime_ms: 1, total_tokens: 1000, cost_usd: 1 } },
    { id: "quiet", startedAt: ago(200), attempt: 2, remote: { queue: "gpu", worker: "box-2" } },
    { id: "checked", startedAt: ago(100), phase: "checking" },
    { id: "stuck", startedAt: ago(50), remote: { address: "hub:7233", queue: "arm", unserved: true } },
    { id: "in-line", startedAt: ago(40), lastActivityAt: ago(40), remote: { queue: "gpu" } },
    { id: "ship it", state: "blocked", prompt: "Ship?", blocked: { reason: "approval" } },
    { id: "held", state: "blocked", blocked: { reason: "usage_limit", ...wait } },
    { ...failed("flaky", "it broke"), state: "blocked", blocked: { reason: "backoff", until: ago(-7200) } },
    { id: "next", state: "scheduled" },
    { id: "last", state: "pending", dependsOn: ["done", "quiet"] },
  ]
  const activities = [
    { nodeId: "quiet", activity: "bash make", at: ago(90), spent: { tokens: 500, usd: 0.5 } },
    { nodeId: "checked", activity: "running the check make test" },
  ]
  const fields = { limits: [wait], budget: { usd: 40, spentUsd: 1 } }
  const view = (await runs())(nodes, fields, { activities, remainingMs: 3_600_000 })
  const text = shown(panelLines(view, { columns: 120, rows: 30 }))
  expect(text.replaceAll(/\d+(:\d\d)+|\b\d+[hm]\w*/g, "T").split("\n")).toEqual([
    expect.stringMatching(/^● k {2}━+╍+─+ {2}1\/10 · T · about T left · \$1.50 of \$40 · 1.5k tokens$/),
    "  ● quiet    working    T  $0.50  silent for T · attempt 2 · on box-2 · bash make",
    "  ● checked  checking   T         running the check make test",
    "  ● stuck    queued     T         waits for a worker: none polls the queue arm",
    "  ● in-line  queued     T         waits for a free worker of the queue gpu",
    "  ◌ stuck: no worker is polling the queue arm  → dag worker --temporal hub:7233 --queue arm",
    "  ◌ ship it asks: Ship?  → dag approve RUN 'ship it'",
    expect.stringMatching(/^ {2}◌ held waiting until .*T \(in T\) for the usage limit of codex: Usage limit reached$/),
    "  ◌ flaky retries in T after: it broke",
    "  ○ 1 waits for a slot or a usage limit: next",
    "  · last waits for quiet",
  ])
})

test.each([
  [
    { unservedQueues: ["checks"] },
    /no worker is polling the queue checks[^]*dag worker --temporal hub:7233 --queue checks/,
  ],
  [{ unreachable: "refused" }, /hub:7233 cannot be reached, .*: refused[^]*temporal operator cluster health/],
])("what Temporal needs is shown though no node waits for it: %j", async (trouble, told) => {
  const view = (await runs())([{ id: "a", state: "completed" }], { temporal: { address: "hub:7233", ...trouble } })
  expect(shown(panelLines(view, { columns: 120, rows: 20 }))).toMatch(told)
  expect(shown(describeStatus(view.snapshot, false, Infinity))).toMatch(told)
})

test("the time budget runs on between events, but not while only a usage limit is waited for", async () => {
  const make = await runs()
  const wait = { agent: "codex", message: "No.", until: ago(-60) }
  const fields = { budget: { timeMs: 8 * 3_600_000, spentMs: 3_600_000 }, updatedAt: ago(7200), limits: [wait] }
  const told = (view) => shown([...panelLines(view, { columns: 120, rows: 9 }), ...describeStatus(view.snapshot)])
  expect(told(make([{ id: "a" }], fields))).toMatch(/3h\w* of 8h used[^]*used: 3h\w* of 8h/)
  const limited = { id: "a", state: "blocked", blocked: { reason: "usage_limit", ...wait } }
  expect(told(make([limited], fields))).toMatch(/1h of 8h used[^]*used: 1h of 8h/)
})

test("a short terminal keeps a line for each kind of node, and counts the rest", async () => {
  const nodes = [
    ...many(50, (index) => ({ id: `a-module-with-a-long-name[${index}]` })),
    ...many(900, (index) => ({ id: `s${index}`, state: "scheduled" })),
    failed("bad", "it broke"),
  ]
  const lines = colourless(panelLines((await runs())(nodes), { columns: 60, rows: 6 }))
  expect(lines.slice(1)).toEqual([
    expect.stringMatching(/^ {2}● a-module-with-a-…\[0\] /),
    expect.stringMatching(/^ {2}● a-module-with-a-…\[1\] /),
    "  ● and 48 more running",
    "  ✗ bad: it broke",
    expect.stringMatching(/^ {2}○ 900 wait for a slot: s0, s1, /),
  ])
})

test("the status of 1,000 nodes fits a screen, with what landed, each cause once, the cost and the next step", async () => {
  const nodes = [
    ...many(699, (index) => ({ id: `ok${index}`, state: "completed", commit: "0123456789" })),
    ...many(300, (index) => failed(`bad${index}`, "no such table")),
    failed("odd", "out of memory"),
  ]
  const fields = { status: "failed", branch: "dag/k", spent: { tokens: 2e6, usd: 12.4 } }
  const { snapshot } = (await runs())(nodes, fields)
  for (const lines of [describeStatus(snapshot, false, 80, 24), describeOutcome({ snapshot }, 80)]) {
    expect(lines.length).toBeLessThan(24)
    expect(shown(lines)).toMatch(
      /699\/1000 completed, 301 failed[^]*2.0M tokens · \$12.40[^]*699 nodes on the branch dag\/k/,
    )
    expect(shown(lines)).toContain(
      "✗ bad0 and 299 others: no such table\n  ✗ odd: out of memory\n    → dag retry RUN odd",
    )
    expect(shown(lines)).toMatch(/Next: dag why RUN bad0 [^]*dag retry RUN +# run the 301 failed nodes again/)
  }
  const all = colourless(describeStatus(snapshot, true, 80, 24))
  expect(all.filter((line) => /^ {2}[✓✗] \w+ +(completed|failed)/.test(line))).toHaveLength(1000)
  expect(all.slice(-24)).toContainEqual(expect.stringMatching(/^✗ k {2}failed/))
})

test("a list gives each run's trouble and cost, and a narrow one keeps what matters most", async () => {
  const make = await runs()
  const { snapshot } = make([failed("a", "no")], {
    status: "failed",
    spent: { tokens: 1, usd: 3 },
    updatedAt: ago(9e5),
  })
  expect(shown(describeList({ runs: [snapshot] }, false, Infinity))).toMatch(
    /✗ k +RUN +failed +0\/1 +1 failed +\$3.00 +10d ago/,
  )
  expect(shown(describeList({ runs: [snapshot] }, false, 32))).toMatch(/^✗ k +failed +0\/1 +1 failed$/m)
  expect(shown(describeList({ runs: many(50, () => snapshot) }, false, 80))).toContain("And 30 older: dag ls --all")
})

test("a rush of news is a line for each outcome", () => {
  const ended = (nodeId, to) => ({ type: "dag.node.transitioned", nodeId, from: "running", to, reason: {} })
  const events = [...many(500, (index) => ended(`n${index}`, "completed")), ended("bad", "failed")]
  expect(colourless(digestNews(events))).toEqual(["✓ 500 nodes completed: n0, n1, n2 and 497 more", "✗ bad failed"])
})

test("the bar keeps its length, and is full only when all is completed", async () => {
  const states = fc.array(fc.constantFrom(...STATES), { minLength: 1, maxLength: 9 })
  const holds = (few, completed, columns) => {
    const counts = countsOf([...few, ...many(completed, () => "completed")].map((state) => ({ state })))
    const [cells] = colourless([bar(counts, columns)])
    expect([cells.length, /^━+$/.test(cells)]).toEqual([columns, counts.completed === counts.total])
  }
  await fc.assert(fc.property(states, fc.nat(500), fc.integer({ min: 6, max: 30 }), holds), { seed: 1, numRuns: 200 })
})

test("no view is wider than the terminal or the panel taller, and no text reaches it as a code", async () => {
  const make = await runs()
  const text = fc.string({ unit: fc.constantFrom(...CODES, ...WIDE, " ", "word", "7", "x".repeat(40)), maxLength: 16 })
  const room = fc.record({
    columns: fc.oneof(fc.integer({ min: 19, max: 45 }), fc.integer({ min: 46, max: 300 })),
    rows: fc.integer({ min: 1, max: 60 }),
  })
  const holds = (name, words, { columns, rows }, status) => {
    const wait = { agent: name, message: words, until: ago(-60) }
    const evidence = [{ command: words, stdout: words, stderr: name, fault: { message: words } }]
    const nodes = [
      { label: words, remote: { queue: name, worker: words } },
      { item: words, route: { kind: "command" }, prompt: words },
      { remote: { address: words, queue: name, unserved: true } },
      { state: "completed", commit: "0123456789", label: words },
      ...many(4, () => ({ ...failed(name, words), evidence })),
      ...many(2, () => failed(name, `${words}!`)),
      { state: "blocked", prompt: words, blocked: { reason: "approval" } },
      { state: "blocked", blocked: { reason: "usage_limit", ...wait } },
      { ...failed(name, words), state: "blocked", blocked: { reason: "backoff", until: wait.until } },
      { state: "scheduled" },
      { state: "pending", dependsOn: [name] },
    ].map((node, index) => ({ ...node, id: name + index }))
    const fields = {
      ...{ name, runKey: name, branch: name, status, limits: [wait], error: { message: words }, drift: {} },
      ...(status === "paused" && { pause: { reason: "usage_limit" } }),
      budget: { usd: 40, spentUsd: 1, tokens: 1e6, spentTokens: 5, timeMs: 1e7, spentMs: 9, unmetered: words },
      temporal: { address: name, unreachable: words },
      diagnostics: [{ message: words, nodeId: name }],
    }
    const activities = [{ nodeId: nodes[0].id, activity: "writing", lastAssistantLine: words, at: ago(99) }]
    const view = make(nodes, fields, { activities, remainingMs: 1e6 })
    const { snapshot } = view
    const panel = colourless(panelLines(view, { columns, rows }, "A hint."))
    const others = colourless([
      ...describeStatus(snapshot, false, columns, rows),
      ...describeOutcome({ snapshot, error: { message: words } }, columns),
      ...describeList(
        { runs: [snapshot], damaged: [{ ...snapshot, code: "journal_corrupt", message: words }] },
        false,
        columns,
      ),
    ])
    expect(panel.length).toBeLessThanOrEqual(rows)
    expect([...panel, ...others].filter((line) => /\p{Cc}|\p{Bidi_Control}/u.test(line))).toEqual([])
    // Outside the panel a command is left whole, for the terminal to fold.
    const prose = others.filter((line) => !/^(Next:| {5}| +→) (dag|temporal) /.test(line))
    expect([...panel, ...prose].filter((line) => Bun.stringWidth(line) > columns)).toEqual([])
  }
  const statuses = fc.constantFrom("running", "paused", "failed")
  await fc.assert(fc.property(text, text, room, statuses, holds), { seed: 7, numRuns: 150 })
})
