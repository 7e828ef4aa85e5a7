import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import { library } from "@omo-dag/engine/testing"

const skill = readFileSync(join(import.meta.dirname, "../skills/omo-dag/SKILL.md"), "utf8")

test("the skill's example plans compile, with agents that exist", async () => {
  const engine = await library().engine()
  const plans = Array.from(skill.matchAll(/^```json\n([^]*?)^```/gm), ([, text]) => JSON.parse(text))
  expect(plans).toHaveLength(2)
  for (const plan of plans) expect((await engine.validate(plan)).diagnostics).toEqual([])
})
