import { dagCommand } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import type { Input } from "../data/api.ts"
import { Command } from "./command.tsx"

/** Where to find the whole of a text that is cut. */
export function Rest({ verb, runId, nodeId, attempt }: Input<"diff"> & { verb: string }): JSX.Element {
  const command = dagCommand(verb, runId, ...(nodeId === undefined ? [] : [nodeId]))
  return (
    <p class="aside">
      This is only its {verb === "logs" ? "end" : "start"}. For all of it:{" "}
      <Command text={attempt ? command.replace(verb, `${verb} --attempt ${attempt}`) : command} />
    </p>
  )
}
