// Users' and agents' text goes only into code, where no link, image, HTML, mention or issue number is read.
import { fit, oneLine, plainText } from "./text.ts"

export function code(text: string, columns = Infinity): string {
  const line = fit(oneLine(text), columns) || " "
  const ticks = fenceFor(line, 1)
  return ticks.length > 1 ? `${ticks} ${line} ${ticks}` : `\`${line}\``
}

export function codeBlock(lines: string[], indent = "", language = "text"): string[] {
  const text = plainText(lines.join("\n"))
  const fence = fenceFor(text, 3)
  return [fence + language, ...text.split("\n"), fence].map((line) => indent + line)
}

/** A heading that ends in a colon is of numbers. Columns that are empty throughout are left out. */
export function markdownTable(headings: string[], rows: string[][]): string[] {
  const used = [...headings.keys()].filter((column) => rows.some((row) => row[column]))
  const line = (cells: string[]): string =>
    `| ${used.map((column) => cells[column]!.replaceAll("|", "\\|")).join(" | ")} |`
  return [
    line(headings.map((heading) => heading.replace(/:$/, ""))),
    line(headings.map((heading) => (heading.endsWith(":") ? "--:" : "---"))),
    ...rows.map(line),
  ]
}

function fenceFor(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, ticks) => Math.max(most, ticks.length + 1), least))
}
