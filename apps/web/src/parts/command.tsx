import { oneLine } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useState } from "preact/hooks"
import { IconButton } from "./icons.tsx"

/** Something to type in a terminal. */
export function Command({ text }: { text: string }): JSX.Element {
  const [copied, setCopied] = useState<string>()
  const line = oneLine(text)
  const copy = (): void => void navigator.clipboard.writeText(line).then(() => setCopied(line))
  return (
    <span class="command">
      <code title={line}>{line}</code>
      <IconButton icon={copied === line ? "tick" : "copy"} label="Copy the command" onClick={copy} />
    </span>
  )
}
