import { expect, test } from "bun:test"
import * as fc from "fast-check"
import { withoutLogin } from "./remote.ts"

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
