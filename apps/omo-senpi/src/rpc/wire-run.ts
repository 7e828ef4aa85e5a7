import type { NodeSnapshot, Snapshot } from "@omo-dag/engine"

/** A run as `omo.dag.updated` carries it. */
export function wireRun(run: Snapshot): object {
  return {
    run_id: run.runId,
    run_key: run.runKey,
    name: run.name,
    status: run.status,
    created_at: run.createdAt,
    updated_at: run.updatedAt,
    ...(run.completedAt && { completed_at: run.completedAt }),
    counts: run.counts,
    nodes: run.nodes.map(wireNode),
    edges: run.edges,
    waves: run.waves.map(({ index, nodeIds }) => ({ index, node_ids: nodeIds })),
    ...(run.amendHistory && { amend_count: run.amendHistory.length }),
  }
}

function wireNode(node: NodeSnapshot): object {
  return {
    id: node.id,
    ...(node.label !== undefined && { label: node.label }),
    prompt: node.prompt,
    depends_on: node.dependsOn,
    state: node.state,
    attempt: node.attempt,
    created_at: node.createdAt,
    ...(node.taskId && { task_id: node.taskId }),
    ...(node.startedAt && { started_at: node.startedAt }),
    ...(node.completedAt && { completed_at: node.completedAt }),
    ...(node.error && { last_error: { code: node.error.code, message: node.error.message } }),
  }
}
