import { randomUUID } from "node:crypto"
import { once } from "node:events"
import { mkdirSync } from "node:fs"
import { connect, createServer } from "node:net"
import { join } from "node:path"
import { openEngine } from "@omo-dag/engine"
import { jsonLines, until } from "./project.ts"

export { devServer, hasTemporal, sharedServer } from "@omo-dag/engine/testing/temporal"

/** Workers for a scratch project, each with a folder and a state folder of its own, on a queue of this test's. */
export function cluster(p, server) {
  const queue = randomUUID()
  const flags = ["--temporal", server.address, "--queue", queue]
  let count = 0

  async function worker({
    slots = 4,
    address = server.address,
    on = queue,
    env = {},
    name = `worker-${++count}`,
  } = {}) {
    const cwd = join(p.root, name)
    mkdirSync(cwd, { recursive: true })
    const own = { DAG_STATE_DIR: `${cwd}-state`, XDG_CONFIG_HOME: `${cwd}-config`, WORKER: name, ...env }
    const args = ["worker", "--json", "--temporal", address, "--queue", on, "--concurrency", String(slots)]
    const started = p.launch([...p.command, ...args], { cwd, env: { ...p.env, ...own } })
    const news = () => jsonLines(started.printed().stdout)
    const ready = await Promise.race([
      until(() => news().find(({ type }) => type === "ready") ?? started.child.exitCode !== null),
      started.ended.then((end) => Promise.reject(new Error(`The worker did not start: ${end.stdout}${end.stderr}`))),
    ])
    return {
      ...started,
      ...ready,
      name,
      cwd,
      news,
      tells: (type) => until(() => news().find((each) => each.type === type)),
    }
  }

  // To start `dag status` over and over would take a core from the processes under test.
  let reader
  p.defer(async () => (await reader)?.close())
  /** The first truthy value that `condition` gives for the run's snapshot. */
  async function seen(condition) {
    const engine = await (reader ??= openEngine({ cwd: p.cwd, stateDir: p.stateDir }))
    await until(async () => (await engine.list()).runs.length > 0)
    return until(async () => (await Bun.sleep(30), condition(await engine.snapshot({ runId: "plan" }))))
  }

  return {
    queue,
    flags,
    worker,
    seen,
    /** The first snapshot of the node that satisfies `condition`. */
    node: (id, condition) => seen(({ nodes }) => nodes.find((node) => node.id === id && condition(node))),
    /** A bare repository, which the project knows as `hub`. */
    hub() {
      const path = join(p.root, "hub.git")
      p.git("init", "-q", "--bare", path)
      p.git("remote", "add", "hub", path)
      flags.push("--remote", "hub")
      return { path, refs: () => p.git("-C", path, "for-each-ref", "--format=%(refname)").split("\n").filter(Boolean) }
    },
    /** Another way to the server, which the test can cut. */
    async line() {
      const sockets = new Set<{ destroy(): void }>()
      let isCut = false
      const relay = createServer((near) => {
        if (isCut) return near.destroy()
        const far = connect(server.port, "127.0.0.1")
        for (const [from, to] of [
          [near, far],
          [far, near],
        ]) {
          sockets.add(from)
          from
            .on("error", () => {})
            .on("close", () => to.destroy())
            .pipe(to)
        }
      }).listen(0, "127.0.0.1")
      await once(relay, "listening")
      const cut = () => {
        isCut = true
        for (const socket of sockets) socket.destroy()
      }
      p.defer(() => (cut(), relay.close()))
      return { address: `127.0.0.1:${(relay.address() as { port: number }).port}`, cut, mend: () => (isCut = false) }
    },
  }
}
