import assert from "node:assert/strict"
import { test } from "node:test"
import { card } from "../src/card.js"

test("a card has a link, an excerpt and a reading time", () => {
  const post = { title: "Crème Brûlée", body: "Warm the cream, whisk the yolks with sugar and bake slowly." }
  assert.deepEqual(card(post).split("\n\n"), [
    "## [Crème Brûlée](/posts/creme-brulee)",
    "Warm the cream, whisk the yolks with sugar…",
    "1 min read",
  ])
})
