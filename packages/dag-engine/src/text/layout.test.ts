import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { fit, fitName, plainText, wrap } from "../text.ts"

test("a cut never falls inside a character, and keeps the number that tells a name from its like", () => {
  expect([5, 6, 7].map((columns) => fit("👨‍👩‍👧🇯🇵👍🏽漢字", columns))).toEqual(["👨‍👩‍👧🇯🇵…", "👨‍👩‍👧🇯🇵…", "👨‍👩‍👧🇯🇵👍🏽…"])
  expect(["migrate-module[120]", "migrate-module-7", "port[1]"].map((name) => fitName(name, 10))).toEqual([
    "migr…[120]",
    "migrate-…7",
    "port[1]",
  ])
})

test("wrapping loses nothing but spaces", async () => {
  const text = fc.string({ unit: fc.constantFrom(" ", "word", "漢字", "👨‍👩‍👧", "e\u0301", "x".repeat(30)) })
  const holds = (words, columns) => {
    const lines = wrap(words, columns)
    expect(lines.join("").replaceAll(" ", "")).toBe(words.replaceAll(" ", ""))
    expect(lines.filter((line) => Bun.stringWidth(line) > columns)).toEqual([])
  }
  await fc.assert(fc.property(text, fc.integer({ min: 2, max: 80 }), holds), { seed: 3, numRuns: 300 })
})

test.each([
  ["colours", "\u001B[38:2::1:2:3ma\u009B0m\u001B[2 qb"],
  ["a title", "a\u001B]0;two words\u0007b"],
  ["a link", "\u001B]8;;https://example.com/?q=(1)\u001B\\ab\u001B]8;;\u001B\\"],
  ["a device string", "a\u001BP1$r\u001B\\\u009F note\u009Cb"],
  ["short escapes", "\u001Bca\u001B(0\u001B7b\u001B"],
  ["controls", "a\b\u0007\u000E\u202Eb\u007F"],
])("plain text has no trace of %s", (_, text) => expect(plainText(text)).toBe("ab"))
