// The page of `dag ui` in Chromium, on a live run of 1,000 nodes. The server runs on Node.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { launchChromium } from "../apps/cli/src/ui/testing/chromium.ts"
import type { Graph } from "./floor.ts"
import { elapsedMs, median, type Options, type Row, times } from "./measure.ts"
import { DAG, openEngine, planOf, Project } from "./product.ts"

const SIZE = 1000
const LAYER = 40

const GRAPHS: Record<string, Graph> = {
  chain: times(SIZE, (id) => (id > 0 ? [id - 1] : [])),
  fan: times(SIZE, (id) => (id > 0 ? [0] : [])),
  "dense layers": times(SIZE, (id) =>
    id < LAYER ? [] : times(3, (nth) => id - (id % LAYER) - LAYER + ((7 * id + 13 * nth) % LAYER)),
  ),
}

type Browser = Awaited<ReturnType<typeof launchChromium>>
type Page = Awaited<ReturnType<Browser["newPage"]>>

export async function* web({ rounds = 7 }: Options): AsyncIterable<Row> {
  await using browser = await launchChromium()
  for (const [name, graph] of Object.entries(GRAPHS)) {
    const { usableMs, shownMs } = await measure(browser, graph, rounds)
    yield { name: `${name}: from opening to a node's details`, measured: median(usableMs), limit: 2000 }
    yield { name: `${name}: from an agent's end to the screen`, measured: median(shownMs), limit: 250 }
  }
}

/** All but the last `rounds` nodes complete. Then each round opens the page afresh, and lets one more complete. */
async function measure(
  browser: Browser,
  graph: Graph,
  rounds: number,
): Promise<Record<"usableMs" | "shownMs", number[]>> {
  using project = new Project()
  const gates = new Map<string, ReturnType<typeof Promise.withResolvers<string>>>(
    times(rounds, (round) => [`n${SIZE - rounds + round}`, Promise.withResolvers<string>()]),
  )
  const reached = Promise.withResolvers<void>()
  const bench = ({ nodeId }: { nodeId: string }): Promise<string> | string => {
    if (gates.has(nodeId)) reached.resolve()
    return gates.get(nodeId)?.promise ?? "done"
  }
  const engine = await openEngine({ cwd: project.cwd, stateDir: project.stateDir, agents: { bench } })
  const { runId } = await engine.start(planOf(graph))
  await reached.promise
  const server = spawn("node", [DAG, "ui", runId, "--json"], { cwd: project.cwd, env: project.env })
  const [usableMs, shownMs]: [number[], number[]] = [[], []]
  try {
    const { url } = JSON.parse(String((await once(server.stdout, "data"))[0])) as { url: string }
    for (const [nodeId, gate] of gates) {
      await using page = await browser.newPage({ viewport: { width: 1440, height: 900 } })
      const card = `[data-node="${nodeId}"]`
      usableMs.push(
        await elapsedMs(async () => {
          await page.goto(url, { waitUntil: "commit" })
          await painted(page, `${card}[data-state=running]`)
          await page.locator(".card[tabindex='0']").click()
          await painted(page, ".panel .prose")
        }),
      )
      // The details' own queries belong to the opening.
      await painted(page, ".panel .attempts")
      shownMs.push(await elapsedMs(() => (gate.resolve("done"), painted(page, `${card}[data-state=completed]`))))
    }
    return { usableMs, shownMs }
  } finally {
    server.kill()
    for (const gate of gates.values()) gate.resolve("done")
    await engine.close()
  }
}

/** Resolves after the first frame that has the element. */
async function painted(page: Page, selector: string): Promise<void> {
  await page.evaluate(`new Promise((resolve) => {
    const look = () => document.querySelector(${JSON.stringify(selector)}) ? setTimeout(resolve) : requestAnimationFrame(look)
    requestAnimationFrame(look)
  })`)
}
