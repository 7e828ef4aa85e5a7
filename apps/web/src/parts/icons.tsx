import type { NodeStatus, RunStatus } from "@omo-dag/engine"
import type { JSX } from "preact"

const RING = "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2"

/** A state has a shape as well as a colour. */
const STATES: Record<NodeStatus | RunStatus, string> = {
  pending: RING,
  scheduled: `${RING}M8 5v3l2 1.5`,
  blocked: `${RING}M8 5v3.5M8 11v.01`,
  paused: `${RING}M6.5 6v4M9.5 6v4`,
  running: `${RING}M7 6l3 2l-3 2z`,
  completed: `${RING}M5.4 8.2l1.8 1.8l3.4-3.8`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  cancelled: `${RING}M3.9 12.1l8.2-8.2`,
  skipped: `${RING}M5.5 8h5`,
}

const ICONS = {
  close: "M4 4l8 8M12 4l-8 8",
  copy: "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  keys: "M1.5 4h13v8.5h-13zM4.5 7h.01M8 7h.01M11.5 7h.01M5.5 10h5",
  minus: "M3.5 8h9",
  plus: "M3.5 8h9M8 3.5v9",
  theme: `${RING}v12M10 2.5v11M12 4v8`,
  tick: "M3.5 8.5l3 3l6-7",
}

function Icon({ path, state }: { path: string; state?: string }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" data-look={state} aria-hidden>
      <path d={path} />
    </svg>
  )
}

export function StateIcon({ state }: { state: NodeStatus | RunStatus }): JSX.Element {
  return <Icon path={STATES[state]} state={state} />
}

export function State({ state, word = state }: { state: NodeStatus | RunStatus; word?: string }): JSX.Element {
  return (
    <span class="state" data-look={state}>
      <StateIcon state={state} />
      {word}
    </span>
  )
}

export function IconButton(props: { icon: keyof typeof ICONS; label: string; onClick: () => void }): JSX.Element {
  return (
    <button type="button" class="icon-button" title={props.label} aria-label={props.label} onClick={props.onClick}>
      <Icon path={ICONS[props.icon]} />
    </button>
  )
}
