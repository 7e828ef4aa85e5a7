// The graph as a StateGraph. Nodes write nothing to its state, which would be saved whole at every superstep.
import { Annotation, START, StateGraph } from "@langchain/langgraph"
import { agent, graph, prompts, report } from "./job.js"
import { checkpointer, configOf } from "./langgraph.js"

/** @param {number} node */
const nameOf = (node) => `n${node}`
const builder = new StateGraph(Annotation.Root({ goal: Annotation() }))
graph.forEach((needs, node) => {
  builder.addNode(nameOf(node), async () => void (await agent(prompts[node])))
  // An edge from a list waits for all of it.
  builder.addEdge(needs.length > 1 ? needs.map(nameOf) : needs.length === 1 ? nameOf(needs[0]) : START, nameOf(node))
})
const compiled = builder.compile({ checkpointer })

await report((id) => compiled.invoke({ goal: "bench" }, configOf(id)))
