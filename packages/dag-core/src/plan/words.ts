const TOKEN =
  /(?<space>(?:[ \t]|\\\n)+)|'(?<single>[^']*)'|"(?<double>(?:[^"\\]|\\[^])*)"|\\(?<escaped>[^])|(?<bare>[^ \t'"\\]+)/gy
const SUBSTITUTION = /\$[\w{(?@*#!$]\w*|`/
const OPERATOR = /&&|\|\||[|&;<>\n]/
const ASSIGNMENT = /^[A-Za-z_]\w*=/

/** Splits a command as a shell would, quotes included, or says why only a shell could run it. */
export function splitWords(text: string): { words: string[] } | { fault: string } {
  const line = text.trim()
  const needsShell = (syntax: string): { fault: string } => ({
    fault:
      `has ${syntax === "\n" ? "several lines" : JSON.stringify(syntax)}, but no shell runs it. ` +
      `Write it as [sh, -c, ${line.length > 200 ? '"…"' : JSON.stringify(line)}]`,
  })
  const assignment = ASSIGNMENT.exec(line)
  if (assignment) return needsShell(assignment[0])

  const words: string[] = []
  let inWord = false
  let consumed = 0
  for (const match of line.matchAll(TOKEN)) {
    const { space, single, double, escaped, bare } = match.groups!
    consumed += match[0].length
    const syntax = OPERATOR.exec(bare ?? "") ?? SUBSTITUTION.exec(bare ?? double?.replaceAll(/\\[^]/g, " ") ?? "")
    if (syntax) return needsShell(syntax[0])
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
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)).join(" ")
}
