import { expect, test } from "bun:test"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { held, library, reached } from "../testing/index.ts"

const journalOf = ({ env }, { runId }) => join(env.DAG_STATE_DIR, "dag/events", `${runId}.jsonl`)

const chain = (length) => ({
  key: "k",
  nodes: Array.from({ length }, (_, index) => held(`n${index}`, ...(index > 0 ? [`n${index - 1}`] : []))),
})

async function finish(lib, from, to) {
  for (let index = from; index < to; index++) (await lib.called(`n${index}`)).finish()
}

test.each(["the owner's", "another"])(
  "a subscriber in %s engine catches up, then gets each event once",
  async (whose) => {
    const lib = library()
    const owner = await lib.engine()
    const engine = whose === "another" ? await lib.engine() : owner
    await owner.start(chain(8))
    await finish(lib, 0, 4)
    const heard = Array.fromAsync(await engine.subscribe({ runId: "k", sinceSeq: 3, ring: 2 }))
    await finish(lib, 4, 8)
    await owner.wait({ runId: "k" })
    expect(await heard).toEqual((await engine.journal({ runId: "k", sinceSeq: 3 })).events)
  },
)

test("a subscriber that falls behind is told what it lost, and history fills the gap", async () => {
  const lib = library()
  const engine = await lib.engine()
  const run = await engine.start(chain(6))
  const subscription = await engine.subscribe({ runId: "k", sinceSeq: run.snapshot.lastSeq - 1, ring: 4 })
  const { value: first } = await subscription.next()
  await finish(lib, 0, 6)
  await run.done()

  const [overflow, ...newest] = await Array.fromAsync(subscription)
  expect(overflow).toMatchObject({ type: "dag.stream.overflow", recoverAfterSeq: first.seq })
  expect(newest).toHaveLength(4)
  const lost = await engine.history({ runId: "k", sinceSeq: overflow.recoverAfterSeq, limit: overflow.droppedCount })
  expect([...lost.events, ...newest]).toEqual((await engine.journal({ runId: "k", sinceSeq: first.seq })).events)
})

test("a subscription ends on its signal, and the run goes on", async () => {
  const lib = library()
  const engine = await lib.engine()
  const run = await engine.start(chain(2))
  const stop = new AbortController()
  for await (const _event of await engine.subscribe({ runId: "k", signal: stop.signal })) stop.abort()
  await finish(lib, 0, 1)
  expect((await reached(engine, run, "n1", "running")).status).toBe("running")
})

test("history comes in pages", async () => {
  const lib = library()
  const engine = await lib.engine({ settings: { history_max_limit: 5 } })
  const run = await engine.start(chain(2))
  await finish(lib, 0, 2)
  await run.done()
  const pages = [await engine.history({ runId: "k", limit: 99 })]
  while (pages.at(-1).hasMore) pages.push(await engine.history({ runId: "k", sinceSeq: pages.at(-1).nextSinceSeq }))
  expect(pages[0].events).toHaveLength(5)
  expect(pages.flatMap(({ events }) => events)).toEqual((await engine.journal({ runId: "k" })).events)
})

test.each(["its signal", "its engine's close"])("following a silent agent's transcript ends on %s", async (cause) => {
  const lib = library()
  const [owner, viewer] = [await lib.engine(), await lib.engine()]
  const run = await owner.start(chain(1))
  await lib.called("n0")
  const stop = new AbortController()
  const { bytes } = await viewer.logs({ runId: "k", nodeId: "n0", follow: true, signal: stop.signal })
  const followed = Array.fromAsync(bytes)
  if (cause === "its signal") stop.abort()
  else await viewer.close()
  expect(Buffer.concat(await followed).toString()).toBe("")
  expect((await reached(owner, run, "n0", "running")).status).toBe("running")
})

test("a subscriber may begin at any event, and is refused a journal that has lost a line", async () => {
  const lib = library()
  const engine = await lib.engine()
  const run = await engine.start(chain(3))
  await finish(lib, 0, 3)
  await run.done()
  const { events, headSeq } = await engine.journal({ runId: "k" })
  const since = async (sinceSeq) => Array.fromAsync(await engine.subscribe({ runId: "k", sinceSeq }))
  for (let seq = 0; seq <= headSeq + 1; seq++) expect(await since(seq)).toEqual(events.slice(seq))

  const path = journalOf(lib, run)
  writeFileSync(path, readFileSync(path, "utf8").split("\n").toSpliced(2, 1).join("\n"))
  await expect(since(1)).rejects.toMatchObject({ code: "journal_corrupt" })
})

test("amendments journal only the nodes that they change, and another engine replays the whole plan", async () => {
  const lib = library()
  const engine = await lib.engine()
  const run = await engine.start(chain(3))
  const [first, second, third] = chain(3).nodes
  const changed = { ...third, prompt: "Do it anew." }
  await engine.amend({ runId: "k", definition: { key: "k", nodes: [changed, first, second] } })
  await engine.amend({ runId: "k", definition: { key: "k", nodes: [second, held("added", "n2"), changed, first] } })
  const { nodes } = await (await lib.engine()).snapshot({ runId: "k" })
  expect(nodes.map(({ prompt }) => prompt)).toEqual(["Do n1.", "Do added.", "Do it anew.", "Do n0."])
  expect(readFileSync(journalOf(lib, run), "utf8").match(/Do [\w ]+/g)).toEqual([
    "Do n0",
    "Do n1",
    "Do n2",
    "Do it anew",
    "Do added",
  ])
})

test("a large plan, written ahead of its event, counts only once that event is on disk", async () => {
  const lib = library()
  const engine = await lib.engine()
  const edition = (name) => ({
    key: "k",
    nodes: [
      { id: "gate", approval: "Go?" },
      ...Array.from({ length: 2500 }, (_, index) => ({ ...held(`n${index}`, "gate"), prompt: `${name} ${index}` })),
    ],
  })
  const prompts = async () => (await engine.snapshot({ runId: "k" })).nodes.slice(1).map(({ prompt }) => prompt)
  const promptsOf = (name) => edition(name).nodes.flatMap(({ prompt }) => prompt ?? [])
  const run = await engine.start(edition("first"))
  await run.done()
  await engine.pause({ runId: "k" })
  const path = journalOf(lib, run)
  const cutBefore = (text) => {
    const lines = readFileSync(path, "utf8").split(/(?<=\n)/)
    writeFileSync(
      path,
      lines
        .slice(
          0,
          lines.findIndex((line) => line.includes(text)),
        )
        .join(""),
    )
  }

  await engine.amend({ runId: "k", definition: edition("lost") })
  cutBefore("lost 2499")
  expect(await prompts()).toEqual(promptsOf("first"))
  await engine.amend({ runId: "k", definition: edition("second") })
  expect(await prompts()).toEqual(promptsOf("second"))
  const { events } = await engine.journal({ runId: "k" })
  expect(await Array.fromAsync(await engine.subscribe({ runId: "k" }))).toEqual(events)

  cutBefore("dag.run.created")
  await expect(engine.snapshot({ runId: run.runId })).rejects.toMatchObject({ code: "run_not_found" })
  expect((await engine.start(edition("third"))).reused).toBe(false)
})
