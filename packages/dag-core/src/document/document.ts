import type { Problem } from "../refusal.ts"
import { DEFAULT_SETTINGS } from "../settings.ts"
import { Builder, NEAR_CHARS, restOfLine, SyntaxFault } from "./builder.ts"

/** Positions cost more than values do, so a larger document is read again for them if it has problems. */
const MOST_PLACED_AT_FIRST = 50_000
/** Nobody reads more problems than this, and a file may have millions. */
const MOST_LOCATED = 1000
const [LINE_FEED, RETURN] = [10, 13]

/** What a chat, an editor or a merge leaves on a line, and no message of a parser's would name. */
const PASTED: [RegExp, string][] = [
  [/^```/m, "Remove the Markdown fence."],
  [/^(<{7}|={7}|>{7})/m, "Resolve the merge conflict."],
  [/\0/, "Save it as UTF-8."],
  [/^ *[–—•] /m, 'A list item begins with a plain "-".'],
  [/^[ -]*(\u3000|\w+：)/m, "There is a full-width space or colon near here. Type a plain one."],
  [/[\u00a0\u202f]/, "There is a no-break space near here, which does not count as a space."],
  [/[\u200b\u2060\ufeff]/, "There is an invisible character near here."],
]

export interface Document {
  value: unknown
  /** Set if the text could not be read at all. */
  fault?: Problem
  /** Adds the file, line and column to each problem, and puts them in the order of the text. */
  locate(problems: Problem[]): Problem[]
}

/** Reads YAML or JSON. The parser is loaded only now, since most commands read no file. */
export async function parseDocument(
  text: string,
  format: "yaml" | "json",
  file: string,
  maxNodes = DEFAULT_SETTINGS.max_nodes_per_run,
): Promise<Document> {
  const { parse } = format === "json" ? await import("./json.ts") : await import("./yaml.ts")

  const read = (mostPlaced: number): { value: unknown; builder: Builder } => {
    const builder = new Builder(maxNodes, mostPlaced)
    return { value: parse(text, builder), builder }
  }

  try {
    const first = read(MOST_PLACED_AT_FIRST)
    const locate = (problems: Problem[]): Problem[] => {
      if (problems.length === 0) return problems
      const { value, builder } = first.builder.hasPlacedAll ? first : read(Infinity)
      const found = problems
        .slice(0, MOST_LOCATED)
        .map((problem) => ({ problem, offset: builder.along(value, problem.path ?? []) }))
      return place(text, file, found).concat(problems.slice(MOST_LOCATED))
    }
    return { value: first.value, locate }
  } catch (error) {
    if (!(error instanceof SyntaxFault)) throw error
    const { code, message, offset } = error
    const [fault] = place(text, file, [{ problem: { code, message, nodeIds: [] }, offset }])
    return { value: undefined, fault, locate: (problems) => problems }
  }
}

function place(text: string, file: string, found: { problem: Problem; offset: number }[]): Problem[] {
  let [at, line, lineStart, lastLineStart] = [0, 1, 0, 0]
  return found
    .toSorted((a, b) => a.offset - b.offset)
    .map(({ problem, offset }) => {
      while (at < offset) {
        const char = text.charCodeAt(at++)
        if (char !== LINE_FEED && (char !== RETURN || text.charCodeAt(at) === LINE_FEED)) continue
        line++
        lastLineStart = lineStart
        lineStart = at
      }
      // A parser often notices a fault only on the next line.
      const near = text.slice(Math.max(lastLineStart, offset - NEAR_CHARS), offset) + restOfLine(text, offset)
      const hint = PASTED.find(([pattern]) => pattern.test(near))?.[1]
      const message = hint ? `${problem.message} ${hint}` : problem.message
      return { ...problem, message, file, line, column: offset - lineStart + 1 }
    })
}
