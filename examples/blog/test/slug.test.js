import assert from "node:assert/strict"
import { test } from "node:test"
import { slugify } from "../src/slug.js"

test("a slug is lower-case words joined by hyphens", () => {
  assert.equal(slugify("Hello, World!"), "hello-world")
})

test("a letter loses its accent", () => {
  assert.equal(slugify("Crème Brûlée"), "creme-brulee")
})
