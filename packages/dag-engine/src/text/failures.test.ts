import { expect, test } from "bun:test"
import { failureOf, failureLine } from "./failures.ts"

const filler = (word) => Array.from({ length: 30 }, (_, at) => `${word} ${at}`).join("\n")
const linesOf = (stdout, most) =>
  failureOf("it failed", { command: "t", passed: false, stdout, stderr: "" }, most).lines

test.each([
  "not ok 7 parses a flag",
  "(fail) lexer > numbers [0.2ms]",
  "FAIL src/lexer.test.ts",
  "--- FAIL: TestLexer (0.00s)",
  "E assert 2 == 3",
  "error[E0308]: mismatched types",
  "src/a.ts(3,1): error TS2322: Type 'string' is not a number.",
  "AssertionError [ERR_ASSERTION]: 2 == 3",
  "java.lang.NullPointerException: name",
  "thread 'main' panicked at src/lib.rs:3:5:",
  "✖ parses a flag (2ms)",
])("%s is found far from the end, and the end is kept too", (complaint) => {
  const output = `ok 1 throws Error: no\n${filler("ok")}\n${complaint}\nits detail\n${filler("more")}`
  expect(linesOf(output, 4)).toEqual([complaint, "its detail", "…", "more 29"])
})

test("output with no complaint, or with one near its end, is shown by its end, less the stack", () => {
  expect(linesOf(filler("line"), 2)).toEqual(["line 28", "line 29"])
  const thrown = `${filler("line")}\n  ^\nError: no\n    at f (a.js:1:2)\n    at a.js:3:4 {\n}\n\nNode.js v20.1.0`
  expect(linesOf(thrown, 2)).toEqual(["line 29", "Error: no"])
  expect(linesOf("}", 2)).toEqual(["}"])
})

test("one line of a process's failure has its complaint, or else its last words; other messages stay whole", () => {
  expect(failureLine(`exited with code 1: a\nError: no\n${filler("b")}`)).toBe("exited with code 1: Error: no")
  expect(failureLine("setup failed: timed out after 1m\na\nb")).toBe("setup failed: timed out after 1m: b")
  expect(failureLine("the reviewer did not pass it: FAIL\nIt is empty.")).toEndWith("FAIL It is empty.")
})

test.each([
  ['429: {"message":"Try again in 20s.","type":"rate_limit_error","param":null}', "429: Try again in 20s."],
  ['400 {"type":"error","error":{"type":"invalid_request_error","message":"Too long."}}', "400 Too long."],
  ['it printed {"message":1}', 'it printed {"message":1}'],
  ["a { was left open}", "a { was left open}"],
])("a provider's error is told by its message: %s", (message, told) => {
  expect(failureLine(message)).toBe(told)
})
