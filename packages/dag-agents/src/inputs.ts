import { constants, copyFileSync, linkSync, mkdirSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import type { Launch, Results, TaskId } from "@omo-dag/core"

/** Up to this size an input is a copy, so that no node can change another's result. Beyond it, it is a link. */
const MAX_COPY_BYTES = 64 * 2 ** 20
const MAX_NAME_BYTES = 255

/** The folder `DAG_INPUTS` of one launch. It is made when it is first asked for. */
export class InputsFolder {
  readonly #launch: Launch
  readonly #results: Results
  #own?: string

  constructor(launch: Launch, results: Results) {
    this.#launch = launch
    this.#results = results
  }

  get path(): string {
    if (this.#own) return this.#own
    const { taskId, runId, inputs = [] } = this.#launch
    // Launches without inputs share one empty folder.
    const folder = this.#results.pathOf(inputs.length > 0 ? taskId : (runId as string as TaskId), "inputs")
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    if (inputs.length > 0) this.#own = folder
    for (const { nodeId, taskId: source, output } of inputs) {
      const name = `${nodeId}.txt`
      if (Buffer.byteLength(name) > MAX_NAME_BYTES) continue
      // On a disk that ignores case, two ids may name one file. That must fail, and not hand over the wrong output.
      if (!output?.inFile) writeFileSync(join(folder, name), output?.text ?? "", { flag: "wx" })
      else if (output.bytes > MAX_COPY_BYTES) linkSync(this.#results.pathOf(source, "out"), join(folder, name))
      else
        copyFileSync(
          this.#results.pathOf(source, "out"),
          join(folder, name),
          constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL,
        )
    }
    return folder
  }

  remove(): void {
    try {
      if (this.#own) rmSync(this.#own, { recursive: true, force: true })
    } catch {
      // Retention removes it with the run.
    }
  }
}
