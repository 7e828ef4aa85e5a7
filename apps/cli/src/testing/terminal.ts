import { Terminal } from "@xterm/headless"
import { until } from "./project.ts"

/** Runs `dag` in a pseudo-terminal, and plays what it writes into a terminal emulator. */
export function inTerminal(p, words, { columns = 100, rows = 30, env = {} } = {}) {
  const emulator = new Terminal({ cols: columns, rows, allowProposedApi: true })
  const chunks = []
  let onClosed
  const closed = new Promise((resolve) => (onClosed = resolve))
  const data = (_, bytes) => {
    chunks.push(Buffer.from(bytes))
    emulator.write(chunks.at(-1))
  }
  const child = Bun.spawn([...p.command, ...words], {
    cwd: p.cwd,
    env: { ...p.env, TERM: "xterm-256color", ...env },
    terminal: { cols: columns, rows, data, exit: () => onClosed() },
  })
  p.defer(() => child.terminal.close())

  /** The scrollback and the screen. */
  function text() {
    const { active } = emulator.buffer
    const lines = Array.from({ length: active.length }, (_, row) => active.getLine(row).translateToString(true))
    return lines.join("\n").trimEnd()
  }

  return {
    child,
    text,
    emulator,
    written: () => Buffer.concat(chunks).toString(),
    shows: (pattern) => until(() => pattern.test(text()) && text()),
    type: (keys) => child.terminal.write(keys),
    resize(newColumns, newRows) {
      emulator.resize(newColumns, newRows)
      child.terminal.resize(newColumns, newRows)
    },
    /** The exit code, once all that was written is on the screen. */
    async ended() {
      await Promise.all([child.exited, closed])
      await new Promise((resolve) => emulator.write("", resolve))
      return child.exitCode ?? child.signalCode
    },
  }
}
