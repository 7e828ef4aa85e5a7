/** Turns chunks of text into whole lines. It splits on `\n` alone, since JSON may hold U+2028 raw. */
export function lineSplitter(onLine: (line: string) => void): (chunk: string) => void {
  let partial = ""
  return (chunk) => {
    const lines = chunk.split("\n")
    lines[0] = partial + lines[0]
    partial = lines.pop()!
    for (const line of lines) onLine(line)
  }
}
