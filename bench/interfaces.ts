// The same plans of processes through each interface, over the library. Only the command's time includes its start-up:
// the others are already running when they are asked.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { runInPi, startingModel } from "./host.ts"
import { elapsedMs, grouped, medians, type Options, type Row } from "./measure.ts"
import { catPlan, DAG, Project, RUNTIMES } from "./product.ts"

const SIZES = [10, 1000]

export async function* interfaces({ rounds = 3 }: Options): AsyncIterable<Row> {
  const model = await startingModel()
  try {
    for (const size of SIZES) {
      const plan = catPlan(size)
      const { library, ...others } = await medians(rounds, {
        library: inNewProject((project) => project.runMs(plan)),
        command: inNewProject((project) => elapsedMs(() => project.dag(RUNTIMES.Bun, "run", project.writePlan(plan)))),
        "MCP's tool": inNewProject((project) => throughMcpMs(project, plan)),
        "Pi's tool": inNewProject(
          async (project) => (await runInPi({ runtime: RUNTIMES.Bun, project, env: model.env }, plan)).ms,
        ),
      })
      for (const [name, measured] of Object.entries(others))
        yield { name: `${grouped(size)} nodes, ${name} / library`, measured, baseline: library }
    }
  } finally {
    await model.stop()
  }
}

function inNewProject(trial: (project: Project) => Promise<number>): () => Promise<number> {
  return async () => {
    using project = new Project()
    return await trial(project)
  }
}

/** From the `start` call until a `wait` says that the run has completed. */
async function throughMcpMs({ cwd, env }: Project, definition: { key?: unknown; nodes: unknown[] }): Promise<number> {
  const server = spawn(RUNTIMES.Bun, [DAG, "mcp", "--max-wait", "600"], {
    cwd,
    env,
    stdio: ["pipe", "pipe", "inherit"],
  })
  const closed = once(server, "close")
  const replies = createInterface({ input: server.stdout })[Symbol.asyncIterator]()
  let lastId = 0
  const send = (message: object): boolean => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
  const ask = async (method: string, params: object): Promise<string> => {
    send({ id: ++lastId, method, params })
    return String((await replies.next()).value)
  }
  const workflow = (args: object): Promise<string> => ask("tools/call", { name: "workflow", arguments: args })
  try {
    const clientInfo = { name: "bench", version: "1" }
    await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo })
    send({ method: "notifications/initialized" })
    return await elapsedMs(async () => {
      await workflow({ action: "start", definition })
      const reply = await workflow({ action: "wait", run_id: definition.key })
      const count = definition.nodes.length
      if (!reply.includes(`completed; ${count}/${count}`)) throw new Error(`The run did not complete: ${reply}`)
    })
  } finally {
    server.stdin.end()
    await closed
  }
}
