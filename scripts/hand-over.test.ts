import { expect, test } from "bun:test"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { scratch } from "./testing/scratch.ts"

// Prints each signal that it gets. Once its input ends it lingers, so that a repeated signal would show.
const LISTENER = `
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => console.log(signal))
  process.stdin.on("end", () => setTimeout(process.exit, 200, 3)).resume()
  console.log("ready")`

function project(program) {
  return scratch({
    "package.json": { type: "module", scripts: { start: "exec node start.js" } },
    "start.js": `import { handOver } from ${JSON.stringify(join(import.meta.dirname, "hand-over.js"))}
      handOver("node", ["program.js"])`,
    "program.js": program,
  })
}

for (const [runner, command] of Object.entries({ npm: "npm", bun: process.execPath })) {
  test.each([
    ["SIGINT", "its group"],
    ["SIGINT", "it alone"],
    ["SIGTERM", "its group"],
    ["SIGTERM", "it alone"],
  ])(`under ${runner}, %s sent to %s arrives once, and the exit code comes back`, async (signal, target) => {
    using folder = project(LISTENER)
    const child = spawn(command, ["run", "--silent", "start"], { cwd: folder.path, detached: true })
    const closed = once(child, "close")
    const lines = []
    for await (const line of createInterface(child.stdout)) {
      lines.push(line)
      if (line === "ready") process.kill(target === "its group" ? -child.pid! : child.pid, signal)
      else child.stdin.end()
    }
    expect(lines).toEqual(["ready", signal])
    expect(await closed).toEqual([3, null])
  })
}

test("a command's death by a signal comes back as that signal", async () => {
  using folder = project('process.kill(process.pid, "SIGTERM")')
  expect(await once(spawn("node", ["start.js"], { cwd: folder.path }), "close")).toEqual([null, "SIGTERM"])
})
