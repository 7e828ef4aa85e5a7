import { plainText } from "@omo-dag/engine/text"
import type { ComponentChildren, JSX } from "preact"
import { useState } from "preact/hooks"
import { Dialog } from "./dialog.tsx"
import { type Act, useControl } from "./outcome.tsx"

interface Props {
  label: string
  act: Act
  tone?: "primary" | "danger"
  hint?: string
}

export function Control({ label, act, tone, hint }: Props): JSX.Element {
  const { isBusy, perform } = useControl()
  // By the second click of a double one, another control may have taken this one's place.
  const onClick = ({ detail }: MouseEvent): void => void (detail < 2 && perform(act))
  return (
    <button type="button" class={tone} title={hint} aria-disabled={isBusy} onClick={onClick}>
      {label}
    </button>
  )
}

interface AskingProps extends Omit<Props, "act"> {
  question: string
  /** The dialog's own button. */
  confirm: string
  act: (fields: Record<string, string>) => Promise<string>
  children: ComponentChildren
}

/** A control that asks first, for a yes or for the fields among its children. */
export function AskingControl(props: AskingProps): JSX.Element {
  const { label, tone, hint, question } = props
  const [isOpen, setOpen] = useState(false)
  return (
    <>
      <button type="button" class={tone} title={hint} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={question} onClose={() => setOpen(false)}>
          <Form {...props} />
        </Dialog>
      )}
    </>
  )
}

/** After a refusal it stays open, so that what was typed can be put right. */
function Form({ tone, confirm, act, children }: AskingProps): JSX.Element {
  const [refusal, setRefusal] = useState("")
  const { isBusy, perform } = useControl(setRefusal)
  function submit(event: SubmitEvent): void {
    event.preventDefault()
    const form = event.currentTarget as HTMLFormElement
    const fields = Object.fromEntries(new FormData(form)) as Record<string, string>
    void perform(() => act(fields)).then((isAccepted) => isAccepted && form.closest("dialog")?.close())
  }
  return (
    <form onSubmit={submit}>
      {children}
      {refusal && <p role="alert">{plainText(refusal)}</p>}
      <div class="buttons">
        <button class={tone ?? "primary"} aria-disabled={isBusy}>
          {confirm}
        </button>
      </div>
    </form>
  )
}
