import { expect, test } from "bun:test"
import { on, once } from "node:events"
import { readFileSync, rmSync } from "node:fs"
import { get } from "node:http"
import { join } from "node:path"
import { gated, project, sh, statesOf } from "../testing/project.ts"
import { agent, repository } from "../testing/repository.ts"
import { startUi } from "./testing/ui.ts"

const READS = ["list", "watch", "history", "timeline", "why", "report", "output", "logs", "diff"]
const WRITES = ["retry", "send", "approve", "reject", "pause", "resume", "cancel", "verify", "finalize"]

/** Asks over a WebSocket, as the page does. It gives the response's head, then each line of its body. */
async function* follow({ port, token }, name, input) {
  const query = new URLSearchParams({ token, input: JSON.stringify(input) })
  const socket = new WebSocket(`ws://127.0.0.1:${port}/api/${name}?${query}`)
  for await (const [{ data }] of on(socket, "message")) if (data.length > 0) yield JSON.parse(String(data))
}

test("nothing of a run is read or written without the token, or from another site", async () => {
  const place = project({ runtime: "node" })
  await place.dag("run", place.plan([{ id: "ship", approval: "A secret question?" }]))
  const { url, origin, port, token, ask } = await startUi(place)
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[0-9a-f]{48}$/)
  const authorization = `Bearer ${token}`

  const strangers = [
    [{}, 401],
    [{ authorization: "Bearer " }, 401],
    [{ authorization: authorization.slice(0, -1) }, 401],
    [{ cookie: `token=${token}` }, 401],
    [{ authorization, origin: "http://example.com" }, 403],
    [{ authorization, origin: "http://127.0.0.1:1" }, 403],
    [{ authorization, origin: "null" }, 403],
  ]
  for (const name of [...READS, ...WRITES]) {
    for (const [headers, status] of strangers) {
      const response = await ask(name, { runId: "plan", nodeId: "ship" }, headers)
      expect([name, response.status, (await response.json()).error.code]).toEqual([name, status, "unauthorized"])
    }
  }
  expect(statesOf(await place.json("status", "plan"))).toEqual({ ship: "blocked" })
  expect((await fetch(origin)).status).toBe(401)

  const statusAs = async (host) => (await once(get(url, { headers: { host } }), "response"))[0].resume().statusCode
  expect(await statusAs(`rebound.example:${port}`)).toBe(403)
  expect(await statusAs(`localhost.example:${port}`)).toBe(403)
  expect(await statusAs("localhost:8080")).toBe(200)

  const upgrade = { connection: "upgrade", upgrade: "websocket", "sec-websocket-version": "13" }
  const handshake = async (query, more = {}) => {
    const headers = { ...upgrade, "sec-websocket-key": btoa("sixteen letters."), ...more }
    return (await fetch(`${origin}/api/watch?${query}`, { headers })).status
  }
  expect(await handshake("")).toBe(401)
  expect(await handshake("token=guess")).toBe(401)
  expect(await handshake(`token=${token}`, { origin: "http://example.com" })).toBe(403)
  expect(await handshake(`token=${token}`, { host: "rebound.example" })).toBe(403)

  const { headers } = await fetch(url)
  expect(headers.get("content-security-policy")).toStartWith("default-src 'none'; script-src 'self';")
  expect(headers.get("referrer-policy")).toBe("no-referrer")
  expect(headers.get("cache-control")).toBe("no-store")
  expect(headers.has("set-cookie")).toBe(false)

  expect((await ask("approve", { runId: "plan" }, { authorization, origin })).status).toBe(200)
  expect((await place.json("wait", "plan")).status).toBe("completed")
})

test("the page cannot start a run or change a plan, and bad input is refused with its cause", async () => {
  const { ask, origin, token } = await startUi(project({ runtime: "node" }))
  for (const name of ["start", "amend", "gc", "close", "constructor"]) expect((await ask(name)).status).toBe(404)
  expect((await (await ask("watch", { runId: "none" })).json()).error.code).toBe("run_not_found")
  expect((await (await ask("why", { runId: "none" })).json()).error.message).toContain("nodeId")
  const garbled = await fetch(`${origin}/api/list?token=${token}`, { method: "POST", body: "{" })
  expect((await garbled.json()).error.message).toContain("JSON")
})

test("a diff that git cannot give is refused, and does not read as empty", async () => {
  const place = repository(undefined, { runtime: "node" })
  await place.run([agent("edit", "echo new > file"), sh("mute", "true")], { workspace: "worktree" })
  const { ask } = await startUi(place)
  expect(await (await ask("diff", { runId: "plan" })).text()).toContain("+new")
  for (const name of ["diff", "output"])
    expect(await (await ask(name, { runId: "plan", nodeId: "mute" })).text()).toBe("")
  rmSync(join(place.cwd, ".git"), { recursive: true })
  const refused = await ask("diff", { runId: "plan" })
  expect(refused.status).toBe(400)
  expect((await refused.json()).error.message).toContain("git")
})

test.each([
  ["node", "SIGINT"],
  ["bun", "SIGTERM"],
])("on %s it sends only what changed, and %s ends it while a run goes on", async (runtime, signal) => {
  const place = project({ runtime })
  if (runtime === "bun") project({ runtime: "node" }) // That builds the page.
  const { runId } = await place.json("run", place.plan([sh("done", "true"), gated("a"), gated("b")]), "--detach")
  await Promise.all([place.reached("done", "completed"), place.launched("a"), place.launched("b")])
  const ui = await startUi(place, "plan")
  expect(ui.url).toEndWith(`#/${runId}`)

  const frames = follow(ui, "watch", { runId })
  expect((await frames.next()).value.status).toBe(200)
  const idsOf = ({ changed }) => changed.map(([, { id }]) => id)
  expect(idsOf((await frames.next()).value)).toEqual(["done", "a", "b"])
  place.open("a")
  for (let counts; counts?.completed !== 2;) {
    const { value } = await frames.next()
    expect(idsOf(value)).not.toContain("done")
    counts = value.snapshot.counts
  }

  expect((await follow(ui, "logs", { runId, nodeId: "b", follow: true }).next()).value.status).toBe(200)
  expect(await ui.signal(signal)).toMatchObject({ code: 0, stderr: "" })
  place.open("b")
  expect((await place.json("wait", "plan")).status).toBe("completed")
})

test("a run that is not there, and a port that is taken or is none, are refused", async () => {
  const place = project({ runtime: "node" })
  const { port } = await startUi(place)
  expect(await place.json("ui", "none")).toMatchObject({ exit: 2, error: { code: "run_not_found" } })
  expect((await place.json("ui", "--port", port)).error.message).toContain(`Port ${port} cannot be used`)
  expect((await place.json("ui", "--port", "65536")).error.message).toContain("65535 or less")
})

test("the licences of the page's libraries and of its font are kept", () => {
  project({ runtime: "node" })
  const notices = readFileSync(join(import.meta.dirname, "../../../../dist/THIRD-PARTY-LICENSES.txt"), "utf8")
  for (const name of ["preact", "@dagrejs/dagre", "d3-zoom", "@fontsource-variable/inter", "hono", "ws"])
    expect(notices).toMatch(new RegExp(`^${name} \\d`, "m"))
})
