import { readReply, type RunState, type Task, type TaskId } from "@omo-dag/core"

/** The most that a template, a list or a schema reads of an output. `DAG_INPUTS` has no limit. */
const MAX_DATA_BYTES = 8 * 2 ** 20

/** Thrown by a step that needs an output which lies in a file. The loop reads it, and takes the step again. */
export class NeedsOutput extends Error {
  readonly taskId: TaskId

  constructor(taskId: TaskId) {
    super(`the output of ${taskId} was not read`)
    this.taskId = taskId
  }
}

/** A fault in the data that a node was to be given. */
export class DataFault extends Error {}

type Reply = Pick<Task, "taskId" | "output">

export function wholeText({ loadedOutputs }: RunState, { taskId, output }: Reply): string {
  if (!output?.inFile) return output?.text ?? ""
  if (output.bytes > MAX_DATA_BYTES)
    throw new DataFault(`it has ${output.bytes} bytes, and the limit is 8 MiB; read it from $DAG_INPUTS`)
  const text = loadedOutputs.get(taskId)
  if (text === undefined) throw new NeedsOutput(taskId)
  return text
}

/** Holds a reply to its node's `output` schema. What fits is kept as JSON, without the prose around it. */
export function fitOf(run: RunState, reply: Reply, schema: object): { json: string } | { misfit: string } {
  try {
    const read = readReply(wholeText(run, reply), schema)
    return "value" in read ? { json: JSON.stringify(read.value) } : read
  } catch (error) {
    if (error instanceof DataFault) return { misfit: error.message }
    throw error
  }
}
