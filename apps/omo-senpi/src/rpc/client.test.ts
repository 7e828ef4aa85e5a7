import { join } from "node:path"
import { expect, test } from "bun:test"
import { gated, until } from "@omo-dag/engine/testing"
import { hostProject } from "../testing/index.ts"

test("in the real Pi, a script starts a run, and a client follows and steers it with no model call", async () => {
  const project = await hostProject(({ user }) => `Heard: ${user.at(-1)}`)
  const host = await project.host({ args: ["--tools", "+codemode"] })
  const entries = (name) =>
    host.records.flatMap(({ type, entry }) =>
      type === "entry_appended" && entry.customType === name ? entry.data : [],
    )
  const { commands } = await host.request("get_commands")
  expect(commands.map(({ name }) => name)).toEqual(expect.arrayContaining(["dag", "skill:omo-dag"]))

  const nodes = [{ id: "agent", prompt: "Say hello.", subagent_type: "pi" }, gated("gate")]
  const script = await host.call("codemode", {
    code: `const { details } = await tools.workflow(${JSON.stringify({ action: "start", definition: { key: "k", nodes } })})
      const { output } = await tools.bash({ command: 'ls "$OMO_DAG_SDK_ROOT/sdk.js" "$OMO_DAG_SDK_ROOT/library.js"' })
      return details.kind + " " + output`,
  })
  const [library, sdk] = ["library.js", "sdk.js"].map((name) => join(project.packageDir, "dist", name))
  expect(script.text).toContain(`started ${library}\n${sdk}`)
  const modelCalls = project.parentRequests().length

  await project.launched("gate")
  await host.prompt('/dag request omo.dag.list {"statuses": ["running"]}')
  const { value } = await until(() => entries("omo.dag.list")[0])
  const { runId } = value.runs[0]
  await host.prompt(`/dag follow ${runId} 2`)
  const completions = () =>
    entries("omo.dag.event").filter(({ nodeId, to }) => nodeId === "agent" && to === "completed")
  await until(() => completions().length === 1)
  await host.prompt('/dag send k agent Say "bye",  twice.')
  await until(() => completions().length === 2)
  expect(completions()[1].output.text).toContain('Say "bye",  twice.')
  await until(() => host.ui("setWidget").at(-1)?.widgetLines?.[1]?.includes("● gate"))
  expect(host.ui("setWidget")[0].widgetKey).toBe("omo-dag")
  expect(project.parentRequests()).toHaveLength(modelCalls)

  project.open("gate")
  await until(() => entries("omo.dag.event").at(-1).type === "dag.run.completed")
  await host.prompt(`/dag request omo.dag.history {"runId": "${runId}", "sinceSeq": 2}`)
  expect(entries("omo.dag.event")).toEqual((await until(() => entries("omo.dag.history")[0])).value.events)
  await until(() => !host.ui("setWidget").at(-1).widgetLines)
  expect(host.ui("notify").map(({ message }) => message)).toEqual([expect.stringContaining("Revived agent.")])
  expect(await host.quit()).toBe(0)
})
