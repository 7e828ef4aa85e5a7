import { expect, test } from "bun:test"
import { join } from "node:path"
import { repository } from "../apps/cli/src/testing/repository.ts"

const planOf = (name) => join(import.meta.dirname, "plans", `${name}.yaml`)

function sample(files) {
  const manifest = JSON.stringify({ name: "sample", version: "1.2.0", scripts: { test: "node --check src/upload.js" } })
  const repo = repository({ "package.json": manifest, ".gitignore": "node_modules\n", "src/upload.js": "", ...files })
  Object.assign(repo.env, {
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
    npm_config_audit: "false",
  })
  return repo
}

test("the migration ports each file that the survey finds, and lands them all", async () => {
  const old = 'const request = require("request")\n'
  const repo = sample({ "src/a.js": old, "src/b.js": old })
  await repo.pi(({ user: [prompt], toolResults }) => {
    const path = /Port (\S+)/.exec(prompt)?.[1]
    if (!path) return 'I found two.\n```json\n{"files": ["src/a.js", "src/b.js"]}\n```'
    return toolResults.length > 0 ? "Ported." : { tool: "write", args: { path, content: "exports.get = fetch\n" } }
  })
  expect(await repo.json("run", planOf("migrate"))).toMatchObject({ exit: 0, snapshot: { accepted: true } })
  expect(repo.git("diff", "--name-only", "main", "dag/migrate")).toBe("src/a.js\nsrc/b.js")
})

test("the second agent's review sends the first one's work back", async () => {
  const verdict =
    'cat > /dev/null; grep -q idempotent src/upload.js && echo PASS || printf "FAIL\\nUse an idempotency key."'
  const standIn = JSON.stringify({ agents: { claude: { driver: "command", command: "sh", args: ["-c", verdict] } } })
  const repo = sample({ ".omo/dag.yaml": standIn })
  await repo.pi(({ user: [prompt], toolResults }) => {
    const content = prompt.includes("idempotency key") ? "// idempotent\n" : "// retries\n"
    return toolResults.length > 0 ? "Done." : { tool: "write", args: { path: "src/upload.js", content } }
  })
  const result = await repo.json("run", planOf("implement-and-review"))
  expect(result).toMatchObject({ exit: 0, snapshot: { accepted: true, nodes: [{ attempt: 2 }] } })
})

test("the release is tagged only once a person has approved its notes", async () => {
  const repo = sample({})
  repo.git("config", "user.name", "Test")
  repo.git("config", "user.email", "test@example.com")
  await repo.pi(() => "Uploads are faster.")
  const paused = await repo.dag("run", planOf("release"))
  expect(paused.code).toBe(3)
  for (const part of ["Tag v1.2.0 with these notes? Uploads are faster.", "dag approve"])
    expect(paused.stdout).toContain(part)
  expect(repo.git("tag")).toBe("")
  await repo.json("approve", "release", "go")
  expect(await repo.json("wait", "release")).toMatchObject({ exit: 0 })
  expect(repo.git("tag", "-n1")).toMatch(/^v1\.2\.0 +Uploads are faster\.$/)
})
