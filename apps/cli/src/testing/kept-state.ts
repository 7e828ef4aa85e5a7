// This file knows the formats of past releases by itself, so that a change to the product's cannot go unnoticed.
import { $ } from "bun"
import { createHash } from "node:crypto"
import { cpSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { crc32 } from "node:zlib"
import { jsonLines, project } from "./project.ts"

const FIXTURES = join(import.meta.dirname, "../fixtures")
const WRITTEN_AT = "/tmp/omo-dag-release"

/** The folders that scripts/keep-state.ts has made. */
export const KEPT_STATES = readdirSync(FIXTURES).filter((name) => name.startsWith("state-"))

/** A journal's text, with checksums that fit its commits. */
export function sealed(commits) {
  const bodies = commits.map(({ crc: _, ...commit }) => `${JSON.stringify(commit).slice(1)}\n`)
  return bodies.map((body) => `{"crc":"${crc32(body).toString(16).padStart(8, "0")}",${body}`).join("")
}

/** A scratch project that is as the release left its own, but for its path. `runs` has each key's run id. */
export async function restored(name, options?) {
  const p = project(options)
  const kept = join(FIXTURES, name)
  await $`git init -q -b main && git fast-import --quiet < ${join(kept, "project.fast-export")}`.cwd(p.cwd).env(p.env)
  p.write(join(p.env.XDG_CONFIG_HOME, "omo-dag/config.yaml"), "retention_days: 100000")
  cpSync(join(kept, "dag"), join(p.stateDir, "dag"), { recursive: true })

  const runs: Record<string, string> = {}
  for (const file of new Bun.Glob("dag/events/*").scanSync({ cwd: p.stateDir, absolute: true })) {
    const commits = jsonLines(readFileSync(file, "utf8").replaceAll(WRITTEN_AT, p.root))
    writeFileSync(file, sealed(commits))
    const { runKey } = commits[0].events[0]
    const keyFile = (root) =>
      join(p.stateDir, "dag/keys", createHash("sha256").update(`project:${root}/project\0${runKey}`).digest("hex"))
    renameSync(keyFile(WRITTEN_AT), keyFile(p.root))
    runs[runKey] = readFileSync(keyFile(p.root), "utf8")
  }
  return { ...p, kept, runs }
}
