import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, onTestFinished, test } from "bun:test"
import * as fc from "fast-check"
import { Inbox, Outbox, pack, ParcelGone, unpack } from "./shipping.ts"

const MOST_PAYLOAD_BYTES = 512 * 1024

/** The server's records, as far as shipping knows them. */
function records() {
  const stored = new Map()
  const put = async (id, bytes) => {
    expect([stored.has(id), bytes.length < MOST_PAYLOAD_BYTES]).toEqual([false, true])
    return Boolean(stored.set(id, bytes))
  }
  return { stored, put, get: async (id) => stored.get(id) }
}

function folder() {
  const path = mkdtempSync(join(tmpdir(), "dag-shipping-"))
  onTestFinished(() => rmSync(path, { recursive: true }))
  return path
}

const size = fc.oneof(fc.nat(20), fc.constantFrom(8191, 8192, 8193, 512_000, 512_001), fc.nat(1_500_000))

test("a growing file arrives whole, whichever of its shipments are missed and however often the receiver is new", async () => {
  const [from, to] = [folder(), folder()]
  const step = fc.record({ size, isSeen: fc.boolean(), isNewReceiver: fc.boolean() })
  const property = fc.asyncProperty(fc.array(step, { maxLength: 5 }), async (steps) => {
    const server = records()
    const outbox = new Outbox(server, from)
    let inbox = new Inbox(server, to)
    writeFileSync(join(from, "file"), "")
    for (const { size: bytes, isSeen, isNewReceiver } of steps) {
      appendFileSync(join(from, "file"), crypto.getRandomValues(Buffer.alloc(bytes)))
      const { file } = await outbox.send(["file"])
      if (isNewReceiver) inbox = new Inbox(server, to)
      if (isSeen) await inbox.receive("file", file)
    }
    const cargo = await outbox.send(["file", "missing"])
    await inbox.receive("file", cargo.file, true)
    expect([Object.keys(cargo), readFileSync(join(to, "file")).equals(readFileSync(join(from, "file")))]).toEqual([
      ["file"],
      true,
    ])
  })
  await fc.assert(property, { seed: 8, numRuns: 25 })
})

test("a value of any size fits a payload, and comes back the same", async () => {
  const property = fc.asyncProperty(
    fc.string({ unit: "binary", minLength: 1, maxLength: 3 }),
    size,
    async (text, times) => {
      const [server, value] = [records(), { text: text.repeat(times / 4) }]
      const json = JSON.stringify(await pack(server, value))
      expect(Buffer.byteLength(json)).toBeLessThan(MOST_PAYLOAD_BYTES / 8)
      expect((await unpack(server, JSON.parse(json))).text === value.text).toBe(true)
    },
  )
  await fc.assert(property, { seed: 8, numRuns: 30 })
})

test("a parcel that the server has dropped is an error, and never a shorter value", async () => {
  const server = records()
  const packed = await pack(server, "x".repeat(3_000_000))
  server.stored.delete([...server.stored.keys()][1])
  await expect(unpack(server, packed)).rejects.toThrow(ParcelGone)
})
