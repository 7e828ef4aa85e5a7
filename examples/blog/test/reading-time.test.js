import assert from "node:assert/strict"
import { test } from "node:test"
import { readingTime } from "../src/reading-time.js"

test("a part of a minute is rounded up", () => {
  assert.equal(readingTime("word ".repeat(201)), "2 min read")
})

test("even an empty text takes a minute", () => {
  assert.equal(readingTime(""), "1 min read")
})
