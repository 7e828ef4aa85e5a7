import { expect, test } from "bun:test"
import { readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { crc32 } from "node:zlib"
import { encodeCommit } from "./commit-line.ts"
import { realDisk } from "./disk.ts"
import { openJournal, readJournal } from "./journal.ts"
import { scratchFolders } from "./testing/folders.ts"

const scratch = scratchFolders()
const COMMITS = [["a", "経路\n\u2028"], [{ crc: "00000000", v: 1 }], ["z"]]
const LINES = COMMITS.map(encodeCommit)
const WHOLE = Buffer.concat(LINES)
const ENDS = LINES.map((_, index) => Buffer.concat(LINES.slice(0, index + 1)).length)

/** The real disk, with some of each file's operations replaced. */
const diskWith = (replace) => ({
  syncFolder: async () => {},
  open(path, mode) {
    const file = realDisk.open(path, mode)
    return { ...file, ...replace(file) }
  },
})
const unsynced = diskWith(() => ({ sync: async () => {} }))

async function commitsIn(path) {
  const commits = []
  await readJournal(path, 0, (commit) => commits.push(commit), unsynced)
  return commits
}

test("a journal cut at any byte reopens to its whole commits, keeps the rest aside and takes appends", async () => {
  const folder = scratch()
  for (let size = 0; size <= WHOLE.length; size++) {
    const path = join(folder, `${size}`)
    writeFileSync(path, WHOLE.subarray(0, size))
    const kept = COMMITS.filter((_, index) => ENDS[index] <= size)
    expect(await commitsIn(path)).toEqual(kept)
    const folded = []
    const journal = await openJournal(path, (commit) => folded.push(commit), unsynced)
    await journal.append(["next"])
    await journal.close()
    expect(folded).toEqual(kept)
    expect(await commitsIn(path)).toEqual([...kept, ["next"]])
    const tail = WHOLE.subarray(ENDS[kept.length - 1] ?? 0, size)
    if (tail.length > 0) expect(readFileSync(`${path}.torn`)).toEqual(tail)
  }
})

test("a change to any byte before the last commit is corruption at that commit, and nothing is cut", async () => {
  const path = join(scratch(), "journal")
  for (let at = 0; at < ENDS.at(-2); at++) {
    for (const byte of [WHOLE[at] ^ 1, WHOLE[at] ^ 0x20, 0x0a, 0].filter((other) => other !== WHOLE[at])) {
      const damaged = Buffer.from(WHOLE).fill(byte, at, at + 1)
      writeFileSync(path, damaged)
      const refusal = {
        code: "journal_corrupt",
        details: { file: path, offset: ENDS.findLast((end) => end <= at) ?? 0 },
      }
      expect(await commitsIn(path).catch((error) => error)).toMatchObject(refusal)
      expect(await openJournal(path, () => {}, unsynced).catch((error) => error)).toMatchObject(refusal)
      expect(readFileSync(path)).toEqual(damaged)
    }
  }
})

test("damage that runs on into the last commit is corruption too, not a torn tail", async () => {
  const path = join(scratch(), "journal")
  writeFileSync(path, WHOLE.toString().replaceAll("\n", "\r\n").replaceAll('":', '": '))
  expect(await openJournal(path, () => {}).catch((error) => error)).toMatchObject({ code: "journal_corrupt" })
})

test("a tail of zeros, as a power cut leaves, is torn", async () => {
  const path = join(scratch(), "journal")
  writeFileSync(path, Buffer.concat([WHOLE, Buffer.alloc(4096)]))
  expect(await commitsIn(path)).toEqual(COMMITS)
})

test("all that is appended during a sync shares the next, and is acknowledged only after it", async () => {
  const path = join(scratch(), "journal")
  const [entered, finish] = [Promise.withResolvers(), Promise.withResolvers()]
  let synced = 0
  const sync = async () => {
    entered.resolve()
    await finish.promise
    synced++
  }
  const journal = await openJournal(
    path,
    () => {},
    diskWith(() => ({ sync })),
  )
  const append = (entry) => journal.append([entry]).then(() => synced)
  const first = append(1)
  await entered.promise
  const rest = [2, 3, 4].map(append)
  finish.resolve()
  expect(await Promise.all([first, ...rest])).toEqual([1, 2, 2, 2])
  await journal.close()
  expect(await commitsIn(path)).toEqual([[1], [2, 3, 4]])
})

test.each(["append", "sync"])("after a failed %s the file is never written again", async (operation) => {
  const path = join(scratch(), "journal")
  let calls = 0
  const failOnce = (file) => ({
    [operation](bytes) {
      if (++calls !== 2) return file[operation](bytes)
      if (bytes) file.append(bytes.subarray(0, 20))
      throw new Error("no space left on device")
    },
  })
  const journal = await openJournal(path, () => {}, diskWith(failOnce))
  await journal.append([1])
  for (const entry of [2, 3, 4]) {
    const refusal = { code: "store_failed", message: expect.stringContaining("no space left") }
    expect(await journal.append([entry]).catch((error) => error)).toMatchObject(refusal)
  }
  await journal.close()
  expect(await commitsIn(path)).toEqual(operation === "sync" ? [[1], [2]] : [[1]])
})

test("a write to a journal that was deleted is not acknowledged", async () => {
  const path = join(scratch(), "journal")
  const journal = await openJournal(path, () => {})
  rmSync(path)
  expect(await journal.append([1]).catch((error) => error)).toMatchObject({ code: "state_vanished" })
  await journal.close()
})

test("a journal in a newer format is refused and left as it is", async () => {
  const path = join(scratch(), "journal")
  const body = '"v":2,"records":{}}\n'
  const text = `{"crc":"${crc32(body).toString(16).padStart(8, "0")}",${body}`
  writeFileSync(path, text)
  await expect(openJournal(path, () => {})).rejects.toThrow("needs a newer omo-dag")
  expect(readFileSync(path, "utf8")).toBe(text)
})

test("a journal of many pieces, with lines longer than one, is read and judged as a short one is", async () => {
  const path = join(scratch(), "journal")
  const commits = [10_000, 2 ** 15 - 10_078, 5, 3_000_000, 900_000, 2 ** 21, 7].map((size) => ["x".repeat(size)])
  const lines = commits.map(encodeCommit)
  const whole = Buffer.concat(lines)
  const startOf = (index) => Buffer.concat(lines.slice(0, index)).length
  for (const index of lines.keys()) {
    for (const cut of [0, 1, lines[index].length >> 1]) {
      writeFileSync(path, whole.subarray(0, startOf(index + 1) - cut))
      const kept = commits.slice(0, cut ? index : index + 1)
      expect(await commitsIn(path)).toEqual(kept)
      await (await openJournal(path, () => {}, unsynced)).close()
      expect(readFileSync(path).length).toBe(startOf(kept.length))
    }
    for (const at of index < lines.length - 1 ? [startOf(index) + 30, startOf(index + 1) - 1] : []) {
      writeFileSync(path, Buffer.from(whole).fill("!", at, at + 1))
      const refusal = { code: "journal_corrupt", details: { offset: startOf(index) } }
      expect(await commitsIn(path).catch((error) => error)).toMatchObject(refusal)
    }
  }
})
