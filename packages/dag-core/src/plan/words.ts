const TOKEN =
  /(?<space>[ \t]+|\n[ \t\n]*$)|(?<continuation>\\\n)|'(?<single>[^']*)'|"(?<double>[^"\\]*(?:\\[^][^"\\]*)*)"|\\(?<escaped>[^])|(?<bare>[^ \t\n'"\\]+|\n)/gy
const SUBSTITUTION = /\$[\w{(?@*#!$-]\w*|`/
const OPERATOR = /&&|\|\||[|&;<>\n]/
/** What a word processor puts in place of a quote or a space. A shell would take it as part of a word. */
const TYPESET = /(?<![^=])[“‘„]|[\u00a0\u202f]/
const ASSIGNMENT = /^[A-Za-z_]\w*=/
/** All of a command's words must fit in 1 MiB on macOS, and `TOKEN` would overflow the stack on much more. */
const MAX_COMMAND_CHARS = 2 ** 20

/** Splits a command as a shell would, quotes included, or says why only a shell could run it. */
export function splitWords(text: string): { words: string[] } | { fault: string } {
  if (text.length > MAX_COMMAND_CHARS) return { fault: "is longer than 1 MiB. Put it in a script" }
  const line = text.replace(/^[ \t\n]+/, "")
  const needsShell = (syntax: string): { fault: string } => ({
    fault:
      `has ${syntax === "\n" ? "several lines" : JSON.stringify(syntax)}, but no shell runs it. ` +
      `Write it as [sh, -c, ${line.length > 200 ? '"…"' : JSON.stringify(line.trimEnd())}]`,
  })
  const assignment = ASSIGNMENT.exec(line)
  if (assignment) return needsShell(assignment[0])

  const words: string[] = []
  let inWord = false
  let consumed = 0
  for (const match of line.matchAll(TOKEN)) {
    const { space, continuation, single, double, escaped, bare } = match.groups!
    consumed += match[0].length
    if (continuation) continue
    const syntax = OPERATOR.exec(bare ?? "") ?? SUBSTITUTION.exec(bare ?? double?.replaceAll(/\\[^]/g, " ") ?? "")
    if (syntax) return needsShell(syntax[0])
    const [typeset] = TYPESET.exec(bare ?? "") ?? []
    if (typeset) {
      const name = typeset.trim() ? "curly quote" : "no-break space"
      return { fault: `has a ${name}. Type a plain one or, if it is meant, put it in straight quotes` }
    }
    if (space === undefined) {
      const piece = single ?? escaped ?? bare ?? double!.replaceAll(/\\(?:([$`"\\])|\n)/g, "$1")
      words.push(inWord ? words.pop()! + piece : piece)
    }
    inWord = space === undefined
  }
  if (consumed === line.length) return { words }
  return { fault: line[consumed] === "\\" ? "ends with a backslash" : `has a ${line[consumed]} that is never closed` }
}

/** The inverse of `splitWords`, for display. A shell reads it as the same words. */
export function joinWords(words: readonly string[]): string {
  const isPlain = (word: string, index: number): boolean =>
    /^[\w@%+=:,./-]+$/.test(word) && (index > 0 || !ASSIGNMENT.test(word))
  return words.map((word, index) => (isPlain(word, index) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ")
}
