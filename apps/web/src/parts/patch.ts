export interface PatchLine {
  kind: "hunk" | "added" | "removed" | "same" | "note"
  text: string
  /** In the new file or, if the line is removed, in the old. */
  number?: number
}

export interface FilePatch {
  name: string
  lines: PatchLine[]
}

const KINDS: Record<string, PatchLine["kind"]> = { "+": "added", "-": "removed", " ": "same" }
const WORTH_NOTING = /^(new file|deleted file|rename from|new mode|Binary files|GIT binary patch)/

/** The files of git's patch, which may be cut short. */
export function filesOf(patch: string): FilePatch[] {
  const files: FilePatch[] = []
  let at: { old: number; new: number } | undefined
  for (const text of patch.split("\n")) {
    const file = files.at(-1)
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text)
    if (text.startsWith("diff --git ")) {
      files.push({ name: text.replace(/^diff --git .*? "?b\/(.*?)"?$/, "$1"), lines: [] })
      at = undefined
    } else if (hunk) {
      at = { old: Number(hunk[1]), new: Number(hunk[2]) }
      file?.lines.push({ kind: "hunk", text })
    } else if (at && text !== "") {
      const kind = KINDS[text[0]!] ?? "note"
      file?.lines.push({ kind, text, ...(kind !== "note" && { number: kind === "removed" ? at.old : at.new }) })
      if (kind === "same" || kind === "removed") at.old++
      if (kind === "same" || kind === "added") at.new++
    } else if (WORTH_NOTING.test(text)) file?.lines.push({ kind: "note", text })
  }
  return files
}
