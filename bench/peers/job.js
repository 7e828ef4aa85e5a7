// What every peer is given, and how it is timed.
import { randomUUID } from "node:crypto"
import { readFileSync } from "node:fs"

/**
 * `graph[i]` lists the nodes that node `i` depends on, all of which come before it.
 * @type {{ graph: number[][], prompts: string[], slots: number, warmUps: number, databaseUrl?: string }}
 */
export const { graph, prompts, slots, warmUps, databaseUrl } = JSON.parse(readFileSync(process.argv[2], "utf8"))

let calls = 0

/** @param {string} _prompt */
export async function agent(_prompt) {
  calls++
  return "done"
}

/**
 * The nodes by their distance from a root, as many at a time as there are slots. A workflow that is replayed must
 * start its steps in the same order each time, and with agents that return at once no order is faster.
 * @returns {number[][]}
 */
export function batches() {
  const depths = []
  const layers = []
  graph.forEach((needs, node) => {
    depths[node] = needs.reduce((most, need) => Math.max(most, depths[need] + 1), 0)
    const layer = (layers[depths[node]] ??= [[]])
    if (layer.at(-1).length < slots) layer.at(-1).push(node)
    else layer.push([node])
  })
  return layers.flat()
}

/**
 * Prints the milliseconds of one run, after others have warmed up the code and the database.
 * @param {(id: string) => Promise<unknown>} run
 */
export async function report(run) {
  for (let round = 0; round < warmUps; round++) await run(randomUUID())
  calls = 0
  const startedMs = performance.now()
  await run(randomUUID())
  const ms = performance.now() - startedMs
  if (calls !== graph.length) throw new Error(`A run of ${graph.length} nodes made ${calls} calls.`)
  console.log(ms)
}
