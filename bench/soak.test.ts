import { $ } from "bun"
import { expect, test } from "bun:test"
import { join } from "node:path"

test("runs of every kind leave an engine no descriptor, process or worktree", async () => {
  await $`${process.execPath} ${join(import.meta.dirname, "../scripts/build.ts")}`.quiet()
  const { holdingsOf } = await import("./soak.ts")
  const [{ descriptors }, after] = await holdingsOf("node", 10, 40)
  expect(after).toMatchObject({ descriptors, processes: 0, worktrees: 0 })
})
