import { type ChildProcess, spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { createServer } from "node:net"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { until } from "@omo-dag/core/testing"
import { Link } from "../link.ts"
import { Server } from "../server.ts"

export const hasTemporal = spawnSync("temporal", ["--version"]).status === 0

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address() as { port: number }
  await new Promise((resolve) => server.close(resolve))
  return port
}

/** A Temporal server on loopback. With `isDurable`, it keeps its state in a file, and so through a restart. */
export async function devServer({ isDurable = false } = {}) {
  const home = mkdtempSync(join(tmpdir(), "dag-temporal-"))
  const port = await freePort()
  const address = `127.0.0.1:${port}`
  const args = [
    "server",
    "start-dev",
    "--ip",
    "127.0.0.1",
    "--port",
    String(port),
    "--headless",
    "--namespace",
    "other",
  ]
  // Left to itself, it would ask Temporal's own site for the newest version.
  args.push("--dynamic-config-value", "frontend.enableServerVersionCheck=false")
  if (isDurable) args.push("--db-filename", join(home, "state.db"))
  let child: ChildProcess

  async function start() {
    child = spawn("temporal", args, { env: { PATH: process.env.PATH, HOME: home }, stdio: "ignore" })
    await until(async () => {
      if (child.exitCode !== null) throw new Error(`The Temporal server exited with code ${child.exitCode}.`)
      const link = await Link.open(address, "default").catch(() => undefined)
      // It answers before it can store anything.
      if (link) await new Server(link).put("first", true).finally(() => link.close())
      return link
    })
  }

  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "exit")
  }

  await start()
  return {
    address,
    port,
    start,
    kill,
    /** Every byte that a durable server has stored. */
    stored: () =>
      readdirSync(home)
        .filter((name) => name.startsWith("state.db"))
        .map((name) => readFileSync(join(home, name), "latin1"))
        .join(""),
    async remove() {
      await kill()
      rmSync(home, { recursive: true, force: true })
    },
  }
}
