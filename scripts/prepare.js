// Builds dist/ for an install from git. Bun also runs this after `bun install` in a checkout, where it does nothing.
import { createHash } from "node:crypto"
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { basename, join, relative } from "node:path"
import { fetchAndRunBun, ROOT } from "./toolchain.js"

const [DIST, STAMP] = [join(ROOT, "dist"), join(ROOT, ".cache/prepared")]
const NO_SOURCES = ["node_modules", ".git", ".cache", "dist"]

// npm would report success, and leave a link to the clone that it has deleted. It sets the first of these in a clone.
const { _PACOTE_NO_PREPARE_, npm_config_global, npm_config_install_links } = process.env
if (_PACOTE_NO_PREPARE_ && npm_config_global === "true" && npm_config_install_links !== "true") {
  console.error("npm cannot install omo-dag globally from git unless it is given --install-links. Add that.")
  process.exit(1)
}

if (!existsSync(join(ROOT, "node_modules/.bun"))) {
  // The build runs in a copy, so that its tools stay out of the installed package.
  const copy = mkdtempSync(join(tmpdir(), "omo-dag-build-"))
  process.on("exit", () => rmSync(copy, { recursive: true }))
  const sources = copySources(copy)
  // npm runs this twice: as it installs the clone, and as it packs it.
  if (!existsSync(DIST) || !existsSync(STAMP) || readFileSync(STAMP, "utf8") !== sources) {
    const essentials = ["--production", "--omit=peer", "--ignore-scripts"]
    fetchAndRunBun(["install", "--frozen-lockfile", ...essentials, "--cwd", copy])
    fetchAndRunBun([join(copy, "scripts/build.ts")])
    rmSync(DIST, { recursive: true, force: true })
    cpSync(join(copy, "dist"), DIST, { recursive: true })
    mkdirSync(join(ROOT, ".cache"), { recursive: true })
    writeFileSync(STAMP, sources)
  }
}

/** Returns a hash of all that it copied. @param {string} copy */
function copySources(copy) {
  const hash = createHash("sha256")
  cpSync(ROOT, copy, {
    recursive: true,
    filter(path) {
      if (NO_SOURCES.includes(basename(path))) return false
      if (statSync(path).isFile()) hash.update(relative(ROOT, path)).update(readFileSync(path))
      return true
    },
  })
  return hash.digest("hex")
}
