// The graph as one workflow with a step for each node, which costs less than child workflows or a queue.
import { DBOS } from "@dbos-inc/dbos-sdk"
import { agent, batches, databaseUrl, prompts, report, slots } from "./job.js"

const work = DBOS.registerStep(agent, { name: "work" })
const workflow = DBOS.registerWorkflow(
  async () => {
    for (const batch of batches()) await Promise.allSettled(batch.map((node) => work(prompts[node])))
  },
  { name: "bench" },
)

// A connection for each slot, and some for DBOS itself.
DBOS.setConfig({ name: "bench", systemDatabaseUrl: databaseUrl, systemDatabasePoolSize: slots + 4, logLevel: "error" })
await DBOS.launch()
await report((id) => DBOS.withNextWorkflowID(id, workflow))
await DBOS.shutdown()
