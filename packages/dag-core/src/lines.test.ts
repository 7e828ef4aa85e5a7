import { expect, test } from "bun:test"
import { lineSplitter } from "./lines.ts"

test("a line that goes on past the limit is handed over in pieces, and none of it is lost", () => {
  const lines = []
  const add = lineSplitter((line) => lines.push(line), 4)
  for (const chunk of ["a\nbb", "bb", "bb", "b\nc\u2028", "c\n"]) add(chunk)
  expect(lines).toEqual(["a", "bbbbbb", "b", "c\u2028c"])
})
