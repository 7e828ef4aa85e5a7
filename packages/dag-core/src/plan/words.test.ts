import { expect, test } from "bun:test"
import { execFileSync } from "node:child_process"
import * as fc from "fast-check"
import { joinWords, splitWords } from "./words.ts"

/** The words that a real shell reads in each line. */
function shellWords(lines: string[]): string[][] {
  const script = `show() { for word; do printf '%s\\0' "$word"; done; printf '\\1'; }\n`
  const input = script + lines.map((line) => `show ${line}\n`).join("")
  const shown = execFileSync("sh", { input, encoding: "utf8" }).split("\x01").slice(0, -1)
  return shown.map((words) => words.split("\0").slice(0, -1))
}

const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 10 })

test("a command that is accepted is split as sh splits it", async () => {
  const texts = textOf("a", "é", "=", "-", " ", "\t", "\u00a0", "'", '"', "\\", "\\\n", "$", "''", "\\ ")
  const accepted = (await fc.sample(texts, { seed: 1, numRuns: 4000 })).flatMap((line) => {
    const split = splitWords(line)
    // Shells differ on $'…' and $"…".
    return "words" in split && !/\$['"\\]/.test(line) ? [{ line, words: split.words }] : []
  })
  expect(accepted.length).toBeGreaterThan(500)
  const read = shellWords(accepted.map(({ line }) => line))
  accepted.forEach(({ line, words }, index) => expect({ line, words }).toEqual({ line, words: read[index]! }))
})

test("joined words are read back the same, by sh and by splitWords", async () => {
  const word = textOf("a", "=", "é", " ", "\n", "'", '"', "\\", "$", "*", "~", "#", "-")
  const lists = [
    ["A=b"],
    ...(await fc.sample(fc.array(word, { minLength: 1, maxLength: 4 }), { seed: 1, numRuns: 500 })),
  ]
  expect(shellWords(lists.map(joinWords))).toEqual(lists)
  for (const words of lists) expect(splitWords(joinWords(words))).toEqual({ words })
})

test.each([
  "a && b",
  "a | b",
  "a > f",
  "a < f",
  "a; b",
  "a &",
  "a $HOME",
  'a "${B}"',
  "a $(b)",
  "a `b`",
  "A=1 b",
  "a\nb",
])("%j is refused with the form that a shell runs", (line) =>
  expect(splitWords(line)).toEqual({ fault: expect.stringContaining(`[sh, -c, ${JSON.stringify(line)}]`) }),
)

test("an open quote is named, and the last newline of a block is not a second line", () => {
  expect(splitWords("echo it's")).toEqual({ fault: "has a ' that is never closed" })
  expect(splitWords("\necho a \\\n  b\n\n")).toEqual({ words: ["echo", "a", "b"] })
})

test("a long quoted word is split, and a command too long to run is refused", () => {
  expect(splitWords(`x "${'a\\"'.repeat(40_000)}"`)).toEqual({ words: ["x", 'a"'.repeat(40_000)] })
  expect(splitWords(`x "${"a".repeat(2 ** 21)}"`)).toEqual({ fault: expect.stringContaining("longer than") })
})
