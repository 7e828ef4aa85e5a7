import { createHash } from "node:crypto"
import { readFileSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { type Diagnostic, type PlanNode, quote, type Spec } from "@omo-dag/core"
import { userConfigFolder } from "./settings.ts"

const FRONT_MATTER = /^---\r?\n[^]*?\n---[ \t]*(\r?\n|$)/

export interface SkillSnapshot extends Pick<Spec, "skillTexts" | "nodeSkills"> {
  diagnostics: Omit<Diagnostic, "at">[]
}

/** Reads each skill that the nodes load, once. `roots` are the project's folders, nearest first. */
export function snapshotSkills(nodes: PlanNode[], roots: string[]): SkillSnapshot {
  const snapshot: SkillSnapshot = { skillTexts: {}, nodeSkills: [], diagnostics: [] }
  const hashes = new Map<string, string | undefined>()
  const hashOf = (name: string): string | undefined => {
    if (hashes.has(name)) return hashes.get(name)
    const text = readSkill(name, roots)
    const hash = text && createHash("sha256").update(text).digest("hex").slice(0, 16)
    if (hash) snapshot.skillTexts[hash] = text
    hashes.set(name, hash)
    return hash
  }
  for (const { id: nodeId, skills } of nodes) {
    if (!skills) continue
    const found = [...new Set(skills)].flatMap((skill) => {
      const hash = hashOf(skill)
      const message = `The skill ${quote(skill)} was not found, so the agent runs without it.`
      if (!hash) snapshot.diagnostics.push({ kind: "missing_skill", message, nodeId, skill })
      return hash ?? []
    })
    if (found.length > 0) snapshot.nodeSkills.push([nodeId, found])
  }
  return snapshot
}

function readSkill(name: string, roots: string[]): string | undefined {
  if (/[/\\\0]|^\.\.?$/.test(name)) return undefined
  const hosts = [".omo", ".pi", ".agents", ".claude"]
  const folders = [
    ...roots.flatMap((root) => hosts.map((host) => join(root, host))),
    userConfigFolder(),
    process.env.PI_CODING_AGENT_DIR ?? join(homedir(), ".pi", "agent"),
    ...hosts.map((host) => join(homedir(), host)),
  ]
  for (const file of folders.flatMap((folder) => [
    join(folder, "skills", name, "SKILL.md"),
    join(folder, "skills", `${name}.md`),
  ])) {
    try {
      const body = new TextDecoder().decode(readFileSync(file)).replace(FRONT_MATTER, "").trim()
      return `<skill name=${JSON.stringify(name)} folder=${JSON.stringify(dirname(file))}>\n${body}\n</skill>`
    } catch {
      // It is not in this folder.
    }
  }
  return undefined
}
