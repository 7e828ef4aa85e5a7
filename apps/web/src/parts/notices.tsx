import { plainText } from "@omo-dag/engine/text"
import type { ComponentChildren, JSX } from "preact"
import { explanationOf, Refused } from "../data/api.ts"

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <div>{children}</div>
    </div>
  )
}

/** In place of what has not come: that it is on its way, or why it is not. */
export function Awaited({ fault }: { fault: unknown }): JSX.Element {
  return <p class={fault ? "aside" : "aside loading"}>{fault ? plainText(explanationOf(fault)) : "Loading…"}</p>
}

/** Says that the page is no longer live. */
export function Break({ fault }: { fault: unknown }): JSX.Element | null {
  if (!fault) return null
  return (
    <p class="break" role="alert">
      <b>{fault instanceof Refused ? "No longer live." : "Disconnected."}</b> {plainText(explanationOf(fault))}
      {fault instanceof Refused || " Runs go on without it, and this page catches up when it is back."}
    </p>
  )
}
