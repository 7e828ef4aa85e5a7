import { expect, test } from "bun:test"
import { until } from "@omo-dag/engine/testing"
import { commitAll, request, task } from "../testing/auto-dag.ts"
import { hostProject } from "../testing/index.ts"

test("in Pi, a request is corrected, stops for attention, outlives a killed host and is accepted after verify", async () => {
  const project = await hostProject(({ user: [prompt], toolResults }) => {
    if (toolResults.length > 0) return prompt.includes("Write a.txt") ? "The first is written." : "Done."
    const isCorrection = prompt.includes("was not accepted")
    const args = prompt.includes("Write a.txt")
      ? { path: "a.txt", content: isCorrection ? "right" : "wrong" }
      : { path: "b.txt", content: "wrong" }
    return { tool: "write", args }
  })
  commitAll(project)
  const first = await project.host()

  const stopped = await first.call("auto_dag_execute", request([task("a"), task("b", { dependsOn: ["a"] })]))
  expect(stopped.details.state).toMatchObject({
    version: 9,
    root: project.cwd,
    status: "needs_attention",
    tasks: [
      { status: "completed", attempts: 2, output: "The first is written.", checks: [{ passed: true }] },
      { status: "needs_attention", attempts: 2, checks: [{ command: "grep", code: 1, passed: false }] },
    ],
    final: { status: "pending", checks: [] },
    accepted: false,
  })
  expect(stopped.text).toContain("verify once the work is repaired")
  expect(stopped.usage.totalTokens).toBe(8 * 120)
  expect(project.workerRequests().flatMap(({ tools }) => tools)).not.toContain("auto_dag_execute")
  for (const part of ["Ship it.", "Write b.txt", "The file b.txt", "The first is written.", "Do not commit", '"tree"'])
    expect(project.workerRequests()[4].user[0]).toContain(part)

  await first.kill()
  project.write("b.txt", "right")
  const host = await project.host({ reopen: first })
  const { details } = await host.call("auto_dag_status", { id: "r" })
  expect(details.state).toEqual(stopped.details.state)
  expect(details.drift.expected).toEqual(details.state.workspace)

  const accepted = await host.call("auto_dag_resume", { id: "r", action: "verify", taskId: "b" })
  expect(accepted.details.state).toMatchObject({
    status: "completed",
    tasks: [{}, { attempts: 2, output: expect.stringContaining("by hand"), verifiedWorkspace: details.drift.actual }],
    final: { status: "completed", checks: [{ passed: true }], verifiedWorkspace: details.drift.actual },
    manualInterventions: 1,
    accepted: true,
    acceptedAt: expect.any(Number),
  })
  expect(accepted.usage).toBeUndefined()
  expect(project.workerRequests()).toHaveLength(8)

  const repeated = await host.call("auto_dag_execute", request([task("a")]))
  expect(repeated).toMatchObject({ isError: true, text: expect.stringContaining('request "r" already') })
  // The calls have said it all, so nothing wakes the parent again.
  expect([first, host].flatMap(({ records }) => records.filter(({ message }) => message?.customType))).toEqual([])
})

test("a request whose host was killed waits for auto_dag_resume, and its worker does not run twice", async () => {
  const release = Promise.withResolvers()
  const project = await hostProject(async ({ toolResults }) => {
    await release.promise
    return toolResults.length > 0 ? "Done." : { tool: "write", args: { path: "a.txt", content: "right" } }
  })
  commitAll(project)
  const first = await project.host()
  first.call("auto_dag_execute", request([task("a")])).catch(() => {})
  await until(() => project.workerRequests()[0])
  await first.kill()

  const host = await project.host({ reopen: first })
  const { state } = (await host.call("auto_dag_status", { id: "r" })).details
  expect(state.tasks[0]).toMatchObject({ status: "needs_attention", failure: expect.stringContaining("interrupted") })
  release.resolve()
  const { details } = await host.call("auto_dag_resume", { id: "r", action: "retry", taskId: "a" })
  expect(details.state).toMatchObject({ accepted: true, tasks: [{ attempts: 1 }] })
  expect(project.workerRequests()).toHaveLength(2)
})
