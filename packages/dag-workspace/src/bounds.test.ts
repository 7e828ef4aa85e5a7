import { expect, test } from "bun:test"
import { forbiddenBy } from "./bounds.ts"

test.each([
  [{ writes: [] }, "a", true],
  [{ writes: ["src"] }, "src/deep/.env", false],
  [{ writes: ["./src/"] }, "src2/a", true],
  [{ writes: ["app/[id]"] }, "app/[id]/page.tsx", false],
  [{ writes: ["*.md"] }, "docs/a.md", true],
  [{ writes: ["**"] }, "../outside", true],
  [{ writes: ["../lib/**"] }, "../lib/a", false],
  [{ writes: ["src/**", "!src/gen"] }, "src/gen/a", true],
  [{ writes: ["src/**", "!src/gen"] }, "other", true],
  [{ protect: ["test/**"] }, "test/.hidden/a\nb", true],
  [{ protect: ["**/*.snap"] }, "\n/\n.snap", true],
  [{ protect: ["test/**"] }, "src/a", false],
  [{ protect: ["packages/*/test"] }, "packages/a/test/deep/b", true],
  [{ protect: ["packages/*/"] }, "packages/a/b", true],
  [{ writes: ["src/*"] }, "src/deep/a", true],
  [{ protect: ["app/(auth)/**"] }, "app/(auth)/page.tsx", true],
  [{ protect: ["**/[...slug]/*.{ts,tsx}"] }, "app/[...slug]/page.tsx", true],
  [{ protect: ["*.@(ts|js)"] }, "a.js", true],
  [{ protect: ["[!a]*"] }, "a", false],
  [{ protect: ["[!a]*"] }, "b", true],
  [{ protect: ["test/**"], writes: ["test/a"] }, "test/a", false],
  [{ protect: ["test/**"], writes: ["**"] }, "test/a", true],
  [{ protect: ["test/**"], writes: ["./**/*", "."] }, "test/a", true],
])("with %j, whether %j is forbidden is %p", (bounds, path, expected) => {
  expect(forbiddenBy(bounds)(path)).toBe(expected)
})
