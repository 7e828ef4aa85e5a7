import assert from "node:assert/strict"
import { test } from "node:test"
import { excerpt } from "../src/excerpt.js"

test("a short text is kept whole", () => {
  assert.equal(excerpt("one two", 2), "one two")
})

test("a long text is cut after a word", () => {
  assert.equal(excerpt("one two three", 2), "one two…")
})
