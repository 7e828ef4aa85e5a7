import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite"
import { graph, slots } from "./job.js"

export const checkpointer = SqliteSaver.fromConnString("checkpoints.db")
// The saver chooses WAL too. There, only FULL syncs at every commit.
checkpointer.db.pragma("journal_mode=WAL")
checkpointer.db.pragma("synchronous=FULL")

/** @param {string} thread_id */
export function configOf(thread_id) {
  return { configurable: { thread_id }, durability: "sync", maxConcurrency: slots, recursionLimit: graph.length + 1 }
}
