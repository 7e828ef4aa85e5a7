// Bytes of any length travel as parcels, each a record on the server, and a short tail that rides in a payload.
import { randomUUID } from "node:crypto"
import { constants, statSync } from "node:fs"
import { open } from "node:fs/promises"
import { basename, join } from "node:path"
import { promisify } from "node:util"
import { deflate, inflate } from "node:zlib"
import type { Server } from "./server.ts"

/** By default, Temporal warns of a payload above 512 KiB, and refuses one above 2 MiB. */
const PARCEL_BYTES = 500 * 1024
const TAIL_BYTES = 8 * 1024
const INLINE_CHARS = 64 * 1024

type Records = Pick<Server, "put" | "get">

/** All that has been sent of some bytes: the records `key/0`, `key/1` and so on, and then `tail`, in base64. */
export interface Shipment {
  key: string
  parcels: number
  tail: string
}

/** Files, by their names. */
export type Cargo = Record<string, Shipment>

export type Packed<Value> = { value: Value } | { shipment: Shipment }

/** The server's retention has run out, or it has lost its state. */
export class ParcelGone extends Error {}

/** Sends bytes that may still be growing. Its calls must not overlap. */
class Sender {
  readonly #records: Records
  readonly #key = `parcel/${randomUUID()}`
  #parcels = 0
  #sentBytes = 0

  constructor(records: Records) {
    this.#records = records
  }

  async send(size: number, read: (offset: number, length: number) => Promise<Buffer>): Promise<Shipment> {
    for (;;) {
      const bytes = await read(this.#sentBytes, Math.max(0, Math.min(size - this.#sentBytes, PARCEL_BYTES)))
      if (bytes.length <= TAIL_BYTES) return { key: this.#key, parcels: this.#parcels, tail: bytes.toString("base64") }
      await this.#records.put(`${this.#key}/${this.#parcels}`, await promisify(deflate)(bytes, { level: 1 }))
      this.#parcels++
      this.#sentBytes += bytes.length
    }
  }
}

async function fetchParcel(records: Records, key: string, index: number): Promise<Buffer> {
  const parcel = await records.get<Uint8Array>(`${key}/${index}`)
  if (!parcel) throw new ParcelGone()
  return promisify(inflate)(parcel)
}

/** Makes a value fit a payload. */
export async function pack<Value>(records: Records, value: Value): Promise<Packed<Value>> {
  const json = JSON.stringify(value)
  if (json.length <= INLINE_CHARS) return { value }
  const bytes = Buffer.from(json)
  const read = (offset: number, length: number): Promise<Buffer> =>
    Promise.resolve(bytes.subarray(offset, offset + length))
  return { shipment: await new Sender(records).send(bytes.length, read) }
}

export async function unpack<Value>(records: Records, packed: Packed<Value>): Promise<Value> {
  if ("value" in packed) return packed.value
  const { key, parcels, tail } = packed.shipment
  const parts: Buffer[] = []
  while (parts.length < parcels) parts.push(await fetchParcel(records, key, parts.length))
  return JSON.parse(Buffer.concat([...parts, Buffer.from(tail, "base64")]).toString()) as Value
}

/** Sends the files of a folder. Of one that it has sent before, it sends only what was added. */
export class Outbox {
  readonly #records: Records
  readonly #folder: string
  readonly #files = new Map<string, { sender: Sender; size?: number; sent?: Promise<Shipment> }>()

  constructor(records: Records, folder: string) {
    this.#records = records
    this.#folder = folder
  }

  /** Names that are no files are left out. */
  async send(names: string[]): Promise<Cargo> {
    const cargo: Cargo = {}
    for (const name of names) {
      const path = join(this.#folder, name)
      const stats = statSync(path, { throwIfNoEntry: false })
      if (!stats?.isFile()) continue
      const file = this.#files.get(name) ?? { sender: new Sender(this.#records) }
      this.#files.set(name, file)
      if (file.size !== stats.size)
        file.sent = Promise.allSettled([file.sent]).then(() => sendFile(file.sender, path, stats.size))
      file.size = stats.size
      cargo[name] = await file.sent!
    }
    return cargo
  }
}

async function sendFile(sender: Sender, path: string, size: number): Promise<Shipment> {
  await using file = await open(path)
  return await sender.send(size, async (offset, length) => {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, offset)
    return buffer.subarray(0, bytesRead)
  })
}

/** Writes files into a folder. Of one that it has had before, it fetches only what was added. */
export class Inbox {
  readonly #records: Records
  readonly #folder: string
  readonly #files = new Map<string, { parcels: number; offset: number; tail?: string }>()

  constructor(records: Records, folder: string) {
    this.#records = records
    this.#folder = folder
  }

  /** With `isFinal`, the file is whole, and on disk once this resolves. */
  async receive(name: string, { key, parcels, tail }: Shipment, isFinal = false): Promise<void> {
    const had = this.#files.get(name) ?? { parcels: 0, offset: 0 }
    this.#files.set(name, had)
    if (parcels < had.parcels || (!isFinal && parcels === had.parcels && tail === had.tail)) return
    // It is not emptied first: an earlier owner may have written these very bytes, and someone may be reading them.
    await using file = await open(join(this.#folder, basename(name)), constants.O_WRONLY | constants.O_CREAT, 0o600)
    const write = async (bytes: Buffer): Promise<number> => {
      for (let done = 0; done < bytes.length;)
        done += (await file.write(bytes, done, bytes.length - done, had.offset + done)).bytesWritten
      return had.offset + bytes.length
    }
    for (; had.parcels < parcels; had.parcels++)
      had.offset = await write(await fetchParcel(this.#records, key, had.parcels))
    const size = await write(Buffer.from(tail, "base64"))
    had.tail = tail
    if (!isFinal) return
    await file.truncate(size)
    await file.datasync()
  }
}
