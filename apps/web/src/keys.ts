import { useLayoutEffect } from "preact/hooks"

/** Keys that work anywhere on the page, other than while typing or in a dialog. */
export function useKeys(actions: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      const isBusy = (event.target as Element).closest("input, textarea, select, dialog")
      const action = actions[event.key]
      if (!action || isBusy || event.ctrlKey || event.metaKey || event.altKey) return
      event.preventDefault()
      action()
    }
    addEventListener("keydown", listener)
    return () => removeEventListener("keydown", listener)
  })
}
