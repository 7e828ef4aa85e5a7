// Builds dist/ for an install from git. Bun also runs this after `bun install` in a checkout, where it does nothing.
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join } from "node:path"
import { ROOT, setUp } from "./toolchain.js"

if (!existsSync(join(ROOT, "node_modules/.bun"))) {
  // The build runs in a copy, so that its large tools stay out of the installed package.
  const copy = mkdtempSync(join(tmpdir(), "omo-dag-build-"))
  process.on("exit", () => rmSync(copy, { recursive: true }))
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !["node_modules", ".git"].includes(basename(path)) })
  setUp(copy)
  rmSync(join(ROOT, "dist"), { recursive: true, force: true })
  cpSync(join(copy, "dist"), join(ROOT, "dist"), { recursive: true })
}
