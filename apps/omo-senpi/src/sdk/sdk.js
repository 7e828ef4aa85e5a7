// The `workflow` tool as functions, for a host's script cells. It is shipped as it is, and imports nothing.

/**
 * @typedef {{ id: string } & Record<string, unknown>} NodeInput
 * @typedef {{ key: string, name?: string, nodes?: NodeInput[] } & Record<string, unknown>} Definition
 * @typedef {{ kind: string, run_id: string, error?: { code: string, message: string } }} Details
 * @typedef {{ details?: Details, text?: string }} Envelope
 * @typedef {Envelope & { details: Details }} Answer
 * @typedef {Answer & { run_id: string, done(): Promise<Answer>, cancel(reason?: string): Promise<Answer> }} Run
 */

/**
 * Builds a definition node by node. `plan` may hold any field of a plan, such as `workspace`.
 * @param {Definition} plan
 */
export function define(plan) {
  const nodes = [...(plan.nodes ?? [])]
  const builder = {
    /** @param {NodeInput} input */
    node(input) {
      nodes.push(input)
      return builder
    },
    definition: () => ({ ...plan, name: plan.name ?? plan.key, nodes: [...nodes] }),
    start: () => start(builder.definition()),
  }
  return builder
}

/** @param {Definition} definition */
export async function start(definition) {
  return runOf(await call({ action: "start", definition }))
}

/** @param {string} runId */
export async function attach(runId) {
  return runOf(await call({ action: "attach", run_id: runId }))
}

/** @param {string} runId */
export function snapshot(runId) {
  return call({ action: "snapshot", run_id: runId })
}

/**
 * Blocks until the run has settled or paused.
 * @param {string} runId
 */
export function wait(runId) {
  return call({ action: "wait", run_id: runId, detach: false })
}

/**
 * @param {string} runId
 * @param {string} [reason]
 */
export function cancel(runId, reason) {
  return call({ action: "cancel", run_id: runId, reason })
}

/**
 * @param {string} runId
 * @param {string[]} [nodeIds] Default: every failed and cancelled node.
 * @param {{ prompt?: string }} [options] A new prompt, for exactly one node.
 */
export function retry(runId, nodeIds, { prompt } = {}) {
  return call({ action: "retry", run_id: runId, node_ids: nodeIds, prompt })
}

/**
 * @param {string} runId
 * @param {string} nodeId
 * @param {string} message
 */
export function send(runId, nodeId, message) {
  return call({ action: "send", run_id: runId, node_id: nodeId, message })
}

/**
 * @param {string} runId
 * @param {Definition} definition The whole definition, with the same key.
 */
export function amend(runId, definition) {
  return call({ action: "amend", run_id: runId, definition })
}

/**
 * @param {Answer} answer
 * @returns {Run}
 */
function runOf(answer) {
  const runId = answer.details.run_id
  return { ...answer, run_id: runId, done: () => wait(runId), cancel: (reason) => cancel(runId, reason) }
}

/**
 * @param {Record<string, unknown>} parameters
 * @returns {Promise<Answer>}
 */
async function call(parameters) {
  const { tool } = /** @type {{ tool?: { workflow?(parameters: object): Promise<Envelope> } }} */ (globalThis)
  if (!tool?.workflow) throw new Error("The omo-dag SDK works only in a script cell that has tool.workflow.")
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined)
  const envelope = await tool.workflow(Object.fromEntries(given))
  const { details } = envelope
  if (details?.error) {
    const { code, message } = details.error
    throw Object.assign(new Error(), details.error, { message: `${code}: ${message}` })
  }
  // The host answers in the tool's place when it blocks a call.
  if (!details?.kind) throw new Error(envelope.text ?? "The workflow tool gave no answer.")
  return { ...envelope, details }
}
