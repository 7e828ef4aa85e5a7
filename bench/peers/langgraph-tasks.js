// The graph through LangGraph's functional API: one entrypoint, and a task for each node.
import { entrypoint, task } from "@langchain/langgraph"
import { agent, batches, prompts, report } from "./job.js"
import { checkpointer, configOf } from "./langgraph.js"

const work = task("work", agent)
const workflow = entrypoint({ name: "bench", checkpointer }, async () => {
  for (const batch of batches()) await Promise.all(batch.map((node) => work(prompts[node])))
})

await report((id) => workflow.invoke({ goal: "bench" }, configOf(id)))
