import { existsSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { Courier, inspectRemote, withoutLogin } from "./remote.ts"
import { scratchRepositories, until } from "./testing/repo.ts"

const repository = scratchRepositories()

test("a push outlasts a remote that is down for a moment", async () => {
  const { root, head, home, sh } = repository()
  sh(`git init -q --bare ../hub; git remote add hub ../hub
    git config remote.hub.receivepack 'test -e ../up || { touch ../tried; exit 1; }; git-receive-pack'`)
  const pushed = new Courier(root, "hub").push(head, "refs/dag/x")
  await until(() => existsSync(join(home, "tried")))
  sh("touch ../up")
  await pushed
  expect(sh("git -C ../hub rev-parse refs/dag/x")).toBe(head)
})

test("a named remote's login stays behind, and a URL with one is refused", async () => {
  const { root, head, sh } = repository()
  const url = "https://me:secret@127.0.0.1/a.git"
  sh(`git init -q --bare ../hub; git remote add hub ${url}; git remote set-url --push hub ../hub`)
  expect(await inspectRemote(root, "hub", head)).toEqual({ name: "hub", url: "https://127.0.0.1/a.git", prefix: "" })
  const { message } = await inspectRemote(root, url, head).catch((error) => error)
  expect([message.includes("holds a login"), message.includes("secret")]).toEqual([true, false])
})

test.each([
  ["https://token@example.com/a@b.git", "https://example.com/a@b.git"],
  ["helper::https://me:secret@example.com/a.git", "helper::https://example.com/a.git"],
  ["ssh://git:secret@example.com:22/a.git", "ssh://git@example.com:22/a.git"],
  ["git@example.com:a.git", "git@example.com:a.git"],
  ["/srv/a@b/c.git", "/srv/a@b/c.git"],
])("workers know the remote %s as %s", (url, expected) => {
  expect(withoutLogin(url)).toBe(expected)
})

test("no login is left in a URL, whatever it holds", async () => {
  const login = fc.string({ unit: fc.constantFrom("a", "@", ":", "%", "$", "&", ".") })
  const property = fc.property(
    login,
    (text) => withoutLogin(`https://${text}@example.com/a`) === "https://example.com/a",
  )
  await fc.assert(property, { seed: 8 })
})
