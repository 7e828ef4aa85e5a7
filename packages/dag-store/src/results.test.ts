import { expect, test } from "bun:test"
import { existsSync, readFileSync, statSync } from "node:fs"
import { join } from "node:path"
import { PREVIEW_CHARS, preview } from "@omo-dag/core"
import { attemptResults } from "./results.ts"
import { scratchFolders } from "./testing/folders.ts"

const scratch = scratchFolders()

test.each([
  ["nothing", Buffer.alloc(0), false],
  ["text that just fits", Buffer.from("x".repeat(8000)), false],
  ["text one byte over", Buffer.from("x".repeat(8001)), true],
  ["text with a byte-order mark", Buffer.from("\ufeff経路\r\n\0"), false],
  ["long text in wide characters", Buffer.from(`x${"経😀".repeat(3000)}`), true],
  ["binary", Buffer.from([0, 0xff, 0xc3]), true],
])("%s is kept byte for byte, however it arrives", async (_, bytes, isInFile) => {
  for (const chunkSize of [7, 8000, 100_000]) {
    const results = attemptResults(join(scratch(), "run"))
    const writer = results.open("task")
    for (let at = 0; at < bytes.length; at += chunkSize) writer.output(bytes.subarray(at, at + chunkSize))
    const output = await writer.seal()
    const file = results.pathOf("task", "out")
    expect([output.bytes, output.inFile ?? false, existsSync(file)]).toEqual([bytes.length, isInFile, isInFile])
    expect(isInFile ? readFileSync(file) : Buffer.from(output.text)).toEqual(bytes)
    if (isInFile) expect(output.text).toBe(preview(bytes.toString()))
  }
})

test("an attempt's files are private, and take nothing once sealed", async () => {
  const folder = join(scratch(), "run")
  const results = attemptResults(folder)
  const writer = results.open("task")
  writer.output("é".repeat(9000))
  writer.transcript("said")
  expect(await writer.seal()).toEqual({ text: "é".repeat(PREVIEW_CHARS), bytes: 18_000, inFile: true })
  writer.output("late")
  writer.transcript("late")
  const files = ["out", "log"].map((extension) => results.pathOf("task", extension))
  expect(files.map((file) => statSync(file).size)).toEqual([18_000, 4])
  expect([folder, ...files].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600, 0o600])
})
