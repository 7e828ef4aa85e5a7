import { once } from "node:events"
import { mkdtempSync, rmSync, symlinkSync } from "node:fs"
import { createConnection, createServer, type Socket } from "node:net"
import { basename, dirname, join, resolve } from "node:path"
import { type Channel, isMapping, lineSplitter } from "@omo-dag/core"
import { inodeAt } from "./disk.ts"

/** A socket's address holds 104 bytes on macOS and 108 on Linux. */
const MAX_ADDRESS_BYTES = 100

export interface Listener {
  /** Takes no more connections. Those that exist stay open. */
  close(): void
}

/** Serves JSON lines at `path`, in a private folder. The caller holds the lock that makes the path its own. */
export async function listen<Incoming, Outgoing>(
  path: string,
  onChannel: (channel: Channel<Incoming, Outgoing>) => void,
): Promise<Listener> {
  rmSync(path, { force: true })
  const server = createServer((socket) => onChannel(channelOver(socket)))
  await withAddress(path, (address) => once(server.listen(address), "listening"))
  const inode = inodeAt(path)
  return {
    close() {
      if (inodeAt(path) === inode) rmSync(path, { force: true })
      server.close()
    },
  }
}

/** Undefined if nothing listens at `path`. */
export function connect<Incoming, Outgoing>(path: string): Promise<Channel<Incoming, Outgoing> | undefined> {
  return withAddress(path, async (address) => {
    const socket = createConnection(address)
    try {
      await once(socket, "connect")
      return channelOver<Incoming, Outgoing>(socket)
    } catch (error) {
      const { code = "" } = error as NodeJS.ErrnoException
      if (["ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN"].includes(code)) return undefined
      throw error
    }
  })
}

/** Reaches a path that is too long for an address through a short-lived link to its folder. */
async function withAddress<T>(path: string, use: (address: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(path) <= MAX_ADDRESS_BYTES) return use(path)
  // Not TMPDIR, which may be long itself.
  const scratch = mkdtempSync("/tmp/dag-")
  try {
    symlinkSync(resolve(dirname(path)), join(scratch, "to"))
    return await use(join(scratch, "to", basename(path)))
  } finally {
    rmSync(scratch, { recursive: true })
  }
}

function channelOver<Incoming, Outgoing>(socket: Socket): Channel<Incoming, Outgoing> {
  let open = true
  // Any error is followed by `close`, which is how the other end's death is told.
  socket.on("error", () => {})
  const closed = new Promise<void>((done) => socket.once("close", () => done()))
  return {
    closed,
    send(message) {
      if (open && socket.writable) socket.write(`${JSON.stringify(message)}\n`)
    },
    receive(listener) {
      const onLine = (line: string): void => {
        const message = parseMessage(line)
        if (!message) socket.destroy()
        else if (open && !socket.destroyed) listener(message as Incoming)
      }
      socket.setEncoding("utf8").on("data", lineSplitter(onLine))
    },
    close() {
      if (open) socket.end(() => socket.destroy())
      open = false
    },
  }
}

function parseMessage(line: string): object | undefined {
  try {
    const message: unknown = JSON.parse(line)
    return isMapping(message) ? (message as object) : undefined
  } catch {
    return undefined
  }
}
