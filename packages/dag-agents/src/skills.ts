import { createHash } from "node:crypto"
import { existsSync, readFileSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { type Diagnostic, type PlanNode, quote, type Spec } from "@omo-dag/core"
import { piAgentFolder } from "./presets.ts"
import { userConfigFolder } from "./settings.ts"

const FRONT_MATTER = /^---\r?\n(?:[^]*?\n)??---[ \t]*(\r?\n|$)/
const NOT_FOUND = { fault: "was not found" }

export interface SkillSnapshot extends Pick<Spec, "skillTexts" | "nodeSkills"> {
  diagnostics: Omit<Diagnostic, "at">[]
}

/** Reads each skill that the nodes load, once. `roots` are the project's folders, nearest first. */
export function snapshotSkills(nodes: PlanNode[], roots: string[]): SkillSnapshot {
  const snapshot: SkillSnapshot = { skillTexts: {}, nodeSkills: [], diagnostics: [] }
  const known = new Map<string, { hash: string } | { fault: string }>()
  const load = (name: string): { hash: string } | { fault: string } => {
    const skill = readSkill(name, roots)
    if ("fault" in skill) return skill
    const hash = createHash("sha256").update(skill.text).digest("hex").slice(0, 16)
    snapshot.skillTexts[hash] = skill.text
    return { hash }
  }
  for (const { id: nodeId, skills } of nodes) {
    if (!skills) continue
    const found = [...new Set(skills)].flatMap((skill) => {
      const loaded = known.get(skill) ?? load(skill)
      known.set(skill, loaded)
      if ("hash" in loaded) return loaded.hash
      const message = `The skill ${quote(skill)} ${loaded.fault}, so the agent runs without it.`
      snapshot.diagnostics.push({ kind: "missing_skill", message, nodeId, skill })
      return []
    })
    if (found.length > 0) snapshot.nodeSkills.push([nodeId, found])
  }
  return snapshot
}

function readSkill(name: string, roots: string[]): { text: string } | { fault: string } {
  if (/[/\\\0]|^\.\.?$/.test(name)) return NOT_FOUND
  const hosts = [".omo", ".pi", ".agents", ".claude"]
  const folders = [
    ...roots.flatMap((root) => hosts.map((host) => join(root, host))),
    userConfigFolder(),
    piAgentFolder(process.env),
    ...hosts.map((host) => join(homedir(), host)),
  ]
  const file = folders
    .flatMap((folder) => [join(folder, "skills", name, "SKILL.md"), join(folder, "skills", `${name}.md`)])
    .find((candidate) => existsSync(candidate))
  if (!file) return NOT_FOUND
  try {
    const body = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file)).replace(FRONT_MATTER, "").trim()
    return { text: `<skill name=${JSON.stringify(name)} folder=${JSON.stringify(dirname(file))}>\n${body}\n</skill>` }
  } catch {
    return { fault: `in ${file} cannot be read as UTF-8 text` }
  }
}
