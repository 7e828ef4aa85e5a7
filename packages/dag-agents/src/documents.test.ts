import { expect, test } from "bun:test"
import { join } from "node:path"
import { readDocument } from "./documents.ts"
import { scratchHomes } from "./testing/home.ts"

const home = scratchHomes()

test.each(["plan.yaml", "plan.JSON"])("%s may begin with a byte-order mark", async (name) => {
  const root = home({ [name]: '\ufeff{"key": "経路"}\r\n' })
  expect((await readDocument(join(root, name), name)).value).toEqual({ key: "経路" })
})

test.each([
  ["absent.yaml", "no such file"],
  ["-", "/dev/stdin"],
  ["folder", "It is a folder"],
  ["utf16.yaml", "Save it as UTF-8"],
  ["latin1.yaml", "Save it as UTF-8"],
  ["large.yaml", "larger than 8 MiB"],
])("%s is refused with its cause", async (name, cause) => {
  const root = home({
    "folder/file": "",
    "utf16.yaml": Buffer.from("\ufeffkey: k", "utf16le"),
    "latin1.yaml": Buffer.from("key: café", "latin1"),
    "large.yaml": name === "large.yaml" ? "#".repeat(8 * 2 ** 20 + 1) : "",
  })
  expect((await readDocument(join(root, name), name)).fault).toMatchObject({
    file: name,
    message: expect.stringContaining(cause),
  })
})
