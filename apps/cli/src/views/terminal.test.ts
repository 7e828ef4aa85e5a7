import { describe, expect, test } from "bun:test"
import { gated, jsonLines, project, sh, statesOf, until } from "../testing/project.ts"
import { inTerminal } from "../testing/terminal.ts"

const NASTY = "\u001B]0;owned title\u0007\u001B[2J\u001B[45m\u009B41m\u202E\r翻訳"
const OWN_CODES = /\u001B\[(?:\d+[AC]|2?K|J|\?(?:7|25|2026)[hl]|(?:[012]|22|3[12369])m)|\r?\n|\r/g

const talker = (id, ...dependsOn) => sh(id, "cat words; until [ -e go ]; do sleep 0.03; done", ...dependsOn)
const count = (text, part) => text.split(part).length - 1
const isCursorShown = (written) => written.lastIndexOf("\u001B[?25h") > written.lastIndexOf("\u001B[?25l")

describe.each(["bun", "node"])("on %s", (runtime) => {
  test("run shows what runs and waits, follows a resize, and leaves only the news and the outcome", async () => {
    const p = project({ runtime })
    p.write("words", `${NASTY} is at work on a line that is longer than a narrow terminal\n`)
    const nodes = [
      { ...talker("talk"), label: NASTY, estimate: "10m" },
      sh("queued", "true"),
      sh("last", "true", "talk"),
    ]
    const terminal = inTerminal(p, ["run", p.plan(nodes, { concurrency: 1, budget: { time: "1h" } })], { columns: 120 })
    const wide = await terminal.shows(/narrow terminal[^]*Ctrl-C pauses/)
    expect(wide).toMatch(/● plan .* 0\/3 · \d+:\d\d · about \d+m left · \S+ of 1h used\n/)
    expect(wide).toMatch(/● talk .* working +\d+:\d\d .*翻訳 is at work/)
    expect(wide).toContain("○ 1 waits for a slot: queued\n  · last waits for talk\n")

    terminal.resize(40, 30)
    await terminal.shows(/● talk +\d+:\d\d .*…\n/)
    p.write("go", "")
    expect(await terminal.ended()).toBe(0)
    const left = terminal.text()
    expect(left).toMatch(/^Started plan[^]*✓ talk completed[^]*3\/3 completed[^]*Next: dag/)
    expect(left).not.toMatch(/●|Ctrl-C|waits/)
    expect(terminal.written().replaceAll(OWN_CODES, "")).not.toMatch(/\p{Cc}|\u202E|owned title/u)
    expect(isCursorShown(terminal.written())).toBe(true)
  })
})

test("a window that is made half as wide keeps no part of an old frame", async () => {
  const p = project()
  const nodes = Array.from({ length: 30 }, (_, at) => sh(`n${at}`, `read -r line < gate # ${"long ".repeat(20)}`))
  await p.launch(["mkfifo", "gate"]).ended
  const terminal = inTerminal(p, ["run", p.plan(nodes, { concurrency: 30 })], { columns: 100, rows: 40 })
  await terminal.shows(/● n0 +working[^]*Ctrl-C pauses/)
  terminal.resize(50, 40)
  expect(count(await terminal.shows(/● n0 +\d:\d\d[^]*Ctrl-C pauses/), "● plan")).toBe(1)
  terminal.type("\u0003")
  await terminal.ended()
})

test("Ctrl-C pauses the run, and even SIGKILL leaves the terminal as it was", async () => {
  const p = project()
  const first = inTerminal(p, ["run", p.plan([{ ...gated("a"), retries: 1 }])])
  await first.shows(/● a +working/)
  first.type("\u0003")
  expect(await first.ended()).toBe(3)
  expect(first.text()).toMatch(/paused \(on request\)[^]*dag resume/)
  expect(first.text()).not.toContain("Ctrl-C pauses")

  const second = inTerminal(p, ["resume", "plan"])
  await second.shows(/● a +working[^]*Ctrl-C pauses/)
  second.child.kill("SIGKILL")
  await second.ended()
  expect(isCursorShown(second.written())).toBe(true)
  expect(second.emulator.modes).toMatchObject({ wraparoundMode: true, synchronizedOutputMode: false })
})

test("watch follows another process's run in a terminal, a pipe and JSON, and exits 0 though it fails", async () => {
  const p = project()
  p.write("words", "hard at work\n")
  await p.dag(
    "run",
    p.plan([talker("talk"), { id: "ship", approval: "Ship it?" }, sh("bad", "exit 7", "talk")]),
    "--detach",
  )
  const terminal = inTerminal(p, ["watch", "plan"], { env: { NO_COLOR: "1" } })
  const dumb = inTerminal(p, ["watch", "plan"], { env: { TERM: "dumb" } })
  const [pipe, json] = [p.start("watch", "plan"), p.start("watch", "plan", "--json")]
  const live = await terminal.shows(/hard at work[^]*Ctrl-C leaves it running/)
  const [, approval] = /ship asks: Ship it\? +→ dag (approve \S+ ship)\n/.exec(live)
  await Promise.all([pipe.says("ship asks"), json.says("\n"), dumb.shows(/ship asks/)])
  await p.dag(...approval.split(" "))
  p.write("go", "")

  expect([await terminal.ended(), await dumb.ended()]).toEqual([0, 0])
  const [piped, lines] = await Promise.all([pipe.ended, json.ended])
  for (const text of [terminal.text(), dumb.text(), piped.stdout]) {
    expect(text).toMatch(/✓ ship completed[^]*Needs you:\n +✗ bad: exited with code 7/)
    expect(count(text, "✓ talk completed")).toBe(1)
  }
  expect(terminal.written()).not.toMatch(/\u001B\[[\d;]*m/)
  expect(dumb.written() + piped.stdout).not.toContain("\u001B")
  const snapshots = jsonLines(lines.stdout)
  expect([piped.code, lines.code, lines.stderr, snapshots[0].status]).toEqual([0, 0, "", "running"])
  expect({ ...snapshots.at(-1), exit: 0 }).toEqual(await p.json("status", "plan"))
})

test("watch ends when the owner dies, and takes nothing up", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a"), gated("b", "a")]))
  await p.launched("a")
  const [text, json] = [p.start("watch", "plan"), p.start("watch", "plan", "--json")]
  await Promise.all([text.says("● a"), json.says("\n")])
  await owner.signal("SIGKILL")
  expect(await text.ended).toMatchObject({ code: 0, stdout: expect.stringMatching(/its owner died[^]*dag resume/) })
  expect(jsonLines((await json.ended).stdout).at(-1)).toMatchObject({ status: "paused" })
  p.open("a")
  await until(() => p.processes().length === 0)
  expect(statesOf(await p.json("watch", "plan"))).toEqual({ a: "running", b: "pending" })
})

test("in a pipe, a resume tells what it has taken up", async () => {
  const p = project()
  const owner = p.start("run", p.plan([gated("a")]))
  await p.launched("a")
  await owner.signal("SIGKILL")
  const next = p.start("resume", "plan")
  await next.says("● a")
  p.open("a")
  expect((await next.ended).code).toBe(0)
})

test("JSON on a terminal has no control that JSON allows in a string", async () => {
  const p = project()
  p.write("words", NASTY)
  await p.dag("run", p.plan([sh("a", "cat words")]))
  const terminal = inTerminal(p, ["output", "plan", "a", "--json"])
  await terminal.ended()
  expect(terminal.written().trimEnd()).not.toMatch(/\p{Cc}|\u202E/u)
  expect(JSON.parse(terminal.written()).output).toBe(NASTY)
})
