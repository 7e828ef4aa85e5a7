/**
 * Turns chunks of text into whole lines. It splits on `\n` alone, since JSON may hold U+2028 raw. A line that has grown
 * past `mostChars` is handed over as far as it has come.
 */
export function lineSplitter(onLine: (line: string) => void, mostChars = Infinity): (chunk: string) => void {
  let partial = ""
  return (chunk) => {
    const lines = chunk.split("\n")
    lines[0] = partial + lines[0]
    partial = lines.at(-1)!.length > mostChars ? "" : lines.pop()!
    for (const line of lines) onLine(line)
  }
}
