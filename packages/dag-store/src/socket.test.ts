import { expect, test } from "bun:test"
import { once } from "node:events"
import { existsSync, mkdirSync, writeFileSync } from "node:fs"
import { createConnection } from "node:net"
import { join } from "node:path"
import { connect, listen } from "./socket.ts"
import { scratchFolders } from "./testing/folders.ts"

const scratch = scratchFolders()
const listenAndEcho = (path) => listen(path, (channel) => channel.receive((message) => channel.send(message)))

async function ask(path, message) {
  const channel = await connect(path)
  const reply = new Promise((resolve) => channel.receive(resolve))
  channel.send(message)
  return reply.finally(() => channel.close())
}

test.each([1, 12])("a large message crosses a socket %d folders deep, in place of a stale file", async (depth) => {
  const folder = join(scratch(), ...Array.from({ length: depth }, () => "a folder 経路"))
  mkdirSync(folder, { recursive: true })
  const path = join(folder, "owner.sock")
  expect(await connect(path)).toBeUndefined()
  writeFileSync(path, "")
  const listener = await listenAndEcho(path)
  const message = { text: "経路😀\n\u2028".repeat(50_000) }
  expect(await ask(path, message)).toEqual(message)
  listener.close()
  expect(existsSync(path)).toBe(false)
  expect(await connect(path)).toBeUndefined()
})

test.each(["junk", "null", "7", "[]", '{"a":', "\0\xff", ""])(
  "the line %j ends that connection alone",
  async (junk) => {
    const path = join(scratch(), "owner.sock")
    const listener = await listenAndEcho(path)
    const socket = createConnection(path).on("error", () => {})
    socket.write(`${junk}\n{"after":1}\n`, "latin1")
    expect(
      await Promise.race([once(socket, "data").then(() => "answered"), once(socket, "close").then(() => "closed")]),
    ).toBe("closed")
    expect(await ask(path, { sound: true })).toEqual({ sound: true })
    listener.close()
  },
)
