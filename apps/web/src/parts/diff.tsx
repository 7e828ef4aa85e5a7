import type { JSX } from "preact"
import { useMemo, useState } from "preact/hooks"
import type { Input } from "../data/api.ts"
import { useText } from "../data/use-text.ts"
import { Awaited } from "./notices.tsx"
import { type FilePatch, filesOf } from "./patch.ts"
import { Rest } from "./rest.tsx"

/** A file begins folded if it would bring the open lines above this. */
const MOST_OPEN_LINES = 1500

export function Diff({ input, version }: { input: Input<"diff">; version: unknown }): JSX.Element {
  const { text, isCut, fault } = useText("diff", input, version)
  const files = useMemo(() => filesOf(text ?? ""), [text])
  if (text === undefined) return <Awaited fault={fault} />
  if (files.length === 0) return <p class="aside">No file was changed.</p>
  let room = MOST_OPEN_LINES
  const fits = ({ lines }: FilePatch): boolean => lines.length <= room && (room -= lines.length) >= 0
  return (
    <>
      {files.map((file) => (
        <File key={file.name} {...file} beginsOpen={fits(file)} />
      ))}
      {isCut && <Rest verb="diff" {...input} />}
    </>
  )
}

function File({ name, lines, beginsOpen }: FilePatch & { beginsOpen: boolean }): JSX.Element {
  const [isOpen, setOpen] = useState(beginsOpen)
  const count = (wanted: string): number => lines.filter(({ kind }) => kind === wanted).length
  const body = useMemo(
    () =>
      isOpen && (
        <div class="patch" tabIndex={0}>
          {lines.map(({ kind, text, number }) => (
            <div class={kind} data-number={number}>
              {text}
            </div>
          ))}
        </div>
      ),
    [lines, isOpen],
  )
  return (
    <details class="fold" open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <code>{name}</code>
        <span data-look="completed">+{count("added")}</span>
        <span data-look="failed">−{count("removed")}</span>
      </summary>
      {body}
    </details>
  )
}
