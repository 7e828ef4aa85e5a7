import { describe, expect, test } from "bun:test"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { Client } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { WORKFLOW_TOOL } from "@omo-dag/engine/light"
import { gated, jsonLines, project, sh, statesOf, until } from "../testing/project.ts"

/** So long that a wait ends only for the reason under test. */
const PATIENT = ["--max-wait", "600"]

async function connect(p, { args = PATIENT, env = {}, options = {} } = {}) {
  const [command, ...words] = p.command
  const transport = new StdioClientTransport({
    command,
    args: [...words, "mcp", ...args],
    cwd: p.cwd,
    env: { ...p.env, ...env },
  })
  const client = new Client({ name: "test", version: "1" }, options)
  await client.connect(transport)
  p.defer(() => client.close())

  async function call(sent, requestOptions?) {
    const { content, isError } = await client.callTool({ name: "workflow", arguments: sent }, requestOptions)
    return { isError, text: content[0].text }
  }
  /** Resolves once a wait is under way. */
  async function waiting(runId, signal?) {
    const notes = []
    const ended = call({ action: "wait", run_id: runId }, { onprogress: (note) => notes.push(note), signal })
    ended.catch(() => {})
    await until(() => notes.length > 0)
    return { notes, ended }
  }
  const start = (...nodes) => call({ action: "start", definition: { key: "plan", nodes } })
  return { client, pid: transport.pid, call, waiting, start }
}

describe.each(["bun", "node"])("on %s", (runtime) => {
  test("a run outlives a server that is killed, and a new client and the command line control it", async () => {
    const p = project({ runtime })
    const first = await connect(p)
    const { name, description, parameters } = WORKFLOW_TOOL
    expect((await first.client.listTools()).tools).toMatchObject([{ name, description, inputSchema: parameters }])
    expect((await first.start(gated("a"), gated("b", "a"))).text).toMatch(/^Started[^]*Call action "wait"/)
    await p.launched("a")
    await first.waiting("plan")
    process.kill(first.pid, "SIGKILL")
    p.open("a")
    await p.launched("b")

    const second = await connect(p)
    expect((await second.call({ action: "list" })).text).toContain('"plan": running; 1/2 completed')
    await second.call({ action: "cancel", run_id: "plan" })
    expect(statesOf(await p.json("status", "plan"))).toEqual({ a: "completed", b: "cancelled" })
    await p.dag("retry", "plan")
    const { ended } = await second.waiting("plan")
    p.open("b")
    expect((await ended).text).toMatch(/^Run \S+ "plan": completed/)
    expect(await second.call({ action: "output", run_id: "plan", node_id: "b" })).toEqual({
      text: "did b",
      isError: false,
    })
    expect(p.launchedIds()).toEqual(["a", "b", "b"])
  })

  test("stdout carries only the protocol, and the server exits when stdin closes during a wait", async () => {
    const p = project({ runtime })
    const [command, ...words] = p.command
    const server = spawn(command, [...words, "mcp", ...PATIENT], { cwd: p.cwd, env: p.env })
    let stdout = ""
    server.stdout.on("data", (chunk) => (stdout += chunk))
    const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
    const call = (id, args) =>
      send({ id, method: "tools/call", params: { name: "workflow", arguments: args, _meta: { progressToken: id } } })
    const heard = (text) => until(() => stdout.includes(text))

    const clientInfo = { name: "test", version: "1" }
    send({ id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } })
    send({ method: "notifications/initialized" })
    server.stdin.write('not JSON\n{"nor":"a message"}\n')
    const nodes = [sh("loud", "echo out; echo err >&2"), gated("a", "loud")]
    call(2, { action: "start", definition: { key: "plan", nodes } })
    await Promise.all([heard("Started"), p.launched("a")])
    call(3, { action: "wait", run_id: "plan" })
    await heard("notifications/progress")
    server.stdin.end()

    expect(await once(server, "close")).toEqual([0, null])
    expect(stdout).toEndWith("\n")
    const kinds = new Set(jsonLines(stdout).map(({ id, method }) => id ?? method))
    expect([...kinds]).toEqual([1, 2, "notifications/progress"])
    expect((await p.json("status", "plan")).status).toBe("running")
  })
})

test.each(["bun", "node"])("on %s, a wait ends at its bound and says to call again", async (runtime) => {
  const p = project({ runtime })
  const { call, start } = await connect(p, { args: ["--max-wait", "1"] })
  await start(gated("a"))
  const { text, isError } = await call({ action: "wait", run_id: "plan", detach: false })
  expect(text).toMatch(/^One wait lasts at most 1s\. Call "wait" again\.\nRun \S+ "plan": running/)
  expect(isError).toBe(false)
})

test("a wait reports rising progress, and cancelling it ends that wait alone", async () => {
  const p = project()
  const { client, start, waiting } = await connect(p)
  await start(gated("a"), gated("b", "a"))
  const giveUp = new AbortController()
  const cancelled = await waiting("plan", giveUp.signal)
  giveUp.abort()
  await expect(cancelled.ended).rejects.toThrow()

  // The client reports any progress or answer that comes for a call which is over.
  await client.ping()
  const strays = []
  client.onerror = ({ message }) => strays.push(message)
  const { notes, ended } = await waiting("plan")
  p.open("a")
  await until(() => notes.at(-1).message.startsWith("1/2 completed"))
  p.open("b")
  expect((await ended).text).toContain("2/2 completed")
  expect(notes.map(({ progress }) => progress)).toEqual(notes.map((_, index) => index + 1))
  expect(strays).toEqual([])
})

test.each([
  ["the handshake", {}],
  ["the stateless protocol", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
])("with %s, blanks are absent, JSON text is decoded, and a refusal names the choices", async (_, options) => {
  const { call } = await connect(project(), { options })
  const blanks = { run_id: "", node_id: null, node_ids: "", message: " ", detach: "", offset: null }
  const definition = JSON.stringify({ key: "plan", goal: "", nodes: [{ ...sh("a", "printf hi"), prompt: "" }] })
  expect((await call({ ...blanks, action: "start", definition })).text).toStartWith("Started.")
  expect((await call({ ...blanks, action: "wait", run_id: "plan", definition: "" })).text).toContain("1/1 completed")
  expect((await call(JSON.stringify({ action: "output", run_id: "plan", node_id: "a" }))).text).toBe("hi")

  for (const sent of [{ action: "launch" }, { action: 7 }, undefined, null])
    expect(await call(sent)).toEqual({ isError: true, text: expect.stringContaining("The actions are: start, attach") })
  expect((await call({ action: "wait", run_id: "other" })).text).toStartWith("Refused (run_not_found)")
})

test("a worker is offered no tool, and cannot call it", async () => {
  const p = project()
  const { client, start } = await connect(p, { env: { DAG_RUN_ID: "dag_1" } })
  expect((await client.listTools()).tools).toEqual([])
  await expect(start(sh("a", "true"))).rejects.toThrow("not found")
})
