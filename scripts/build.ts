// Brings dist/ up to date. Commands and tests may be running from it meanwhile, so it is never emptied.
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import type { DistFile } from "./bundle.ts"

const SOURCES = [
  "{package.json,bun.lock,tsconfig.json}",
  "scripts/*.ts",
  "{packages,apps}/*/package.json",
  "{packages,apps}/*/src/**",
]
/** A shell reads the second line as a choice of runtime, and JavaScript as a comment. Bun would load a project's .env. */
const SHEBANG = `#!/bin/sh
":" //; command -v node >/dev/null && exec node "$0" "$@"; exec bun --no-env-file --config=/dev/null "$0" "$@"`
const STAMP = ".cache/build-stamp"

process.chdir(dirname(import.meta.dirname))

const sources = describe(SOURCES)
const stamp = Bun.file(STAMP)
if (!(await stamp.exists()) || (await stamp.text()) !== sources + describe(["dist/*"])) {
  const { bundle } = await import("./bundle.ts")
  const { planJsonSchema } = await import("./plan-schema.ts")
  publish([...(await bundle()), { name: "plan.schema.json", text: planJsonSchema() }])
  await Bun.write(STAMP, sources + describe(["dist/*"]))
  console.error("Built dist/")
}

/** A text that changes whenever one of the files does. */
function describe(patterns: string[]): string {
  return patterns
    .flatMap((pattern) => [...new Bun.Glob(pattern).scanSync()].sort())
    .filter((path) => !/\.test\.ts$|\/testing\//.test(path))
    .map((path) => `${path} ${statSync(path, { throwIfNoEntry: false })?.ctimeMs}\n`)
    .join("")
}

/** Replaces each file in one step, and removes those of earlier builds last. */
function publish(files: DistFile[]): void {
  for (const folder of ["dist", ".cache"]) mkdirSync(folder, { recursive: true })
  const staging = mkdtempSync(".cache/dist-")
  for (const { name, text } of files) {
    writeFileSync(
      join(staging, name),
      text.replace(/^#!.*/, () => SHEBANG),
      { mode: text.startsWith("#!") ? 0o755 : 0o644 },
    )
    renameSync(join(staging, name), join("dist", name))
  }
  rmSync(staging, { recursive: true })
  for (const name of readdirSync("dist")) {
    if (!files.some((file) => file.name === name)) rmSync(join("dist", name), { recursive: true, force: true })
  }
}
