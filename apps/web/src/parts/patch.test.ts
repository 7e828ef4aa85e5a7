import { expect, test } from "bun:test"
import { filesOf } from "./patch.ts"

test("a patch is split into files with numbered lines, of which some may look like its headers", () => {
  const patch = `diff --git a/my notes.md b/my notes.md
index 1111111..2222222 100644
--- a/my notes.md
+++ b/my notes.md
@@ -4,2 +4,2 @@ Title
 kept
--- a rule
+++ more
\\ No newline at end of file
diff --git a/logo.png b/logo.png
new file mode 100644
Binary files /dev/null and b/logo.png differ
`
  expect(
    filesOf(patch).map(({ name, lines }) => [name, ...lines.map(({ kind, number }) => `${kind}${number ?? ""}`)]),
  ).toEqual([
    ["my notes.md", "hunk", "same4", "removed5", "added5", "note"],
    ["logo.png", "note", "note"],
  ])
})
