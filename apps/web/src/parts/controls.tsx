import type { ComponentChildren, JSX } from "preact"
import { useRef } from "preact/hooks"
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
export function AskingControl({ label, tone, hint, question, confirm, act, children }: AskingProps): JSX.Element {
  const { isBusy, perform } = useControl()
  const open = useRef(() => {})
  const submit = ({ currentTarget }: SubmitEvent): void => {
    const fields = Object.fromEntries(new FormData(currentTarget as HTMLFormElement)) as Record<string, string>
    void perform(() => act(fields))
  }
  return (
    <>
      <button type="button" class={tone} title={hint} aria-disabled={isBusy} onClick={() => open.current()}>
        {label}
      </button>
      <Dialog title={question} opener={open}>
        <form method="dialog" onSubmit={submit}>
          {children}
          <div class="buttons">
            <button class={tone ?? "primary"}>{confirm}</button>
          </div>
        </form>
      </Dialog>
    </>
  )
}
