import type { ComponentChildren, JSX } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"
import { IconButton } from "./icons.tsx"

interface Props {
  title: string
  /** It is given the function that opens the dialog. */
  opener: { current: () => void }
  children: ComponentChildren
}

export function Dialog({ title, opener, children }: Props): JSX.Element | null {
  const [isOpen, setOpen] = useState(false)
  const dialog = useRef<HTMLDialogElement>(null)
  opener.current = () => setOpen(true)
  useLayoutEffect(() => dialog.current?.showModal(), [isOpen])
  if (!isOpen) return null
  return (
    <dialog ref={dialog} aria-label={title} onClose={() => setOpen(false)}>
      <header>
        <h2>{title}</h2>
        <IconButton icon="close" label="Close" onClick={() => dialog.current!.close()} />
      </header>
      {children}
    </dialog>
  )
}
