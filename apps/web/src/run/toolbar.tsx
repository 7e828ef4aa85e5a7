import type { JSX } from "preact"
import { useRef } from "preact/hooks"
import { useKeys } from "../keys.ts"
import { StateIcon } from "../parts/icons.tsx"
import { STATES } from "../parts/progress.tsx"
import { Tabs } from "../parts/tabs.tsx"
import { type Filter, useScene } from "./scene.ts"

interface Props {
  views: string[]
  filter: Filter
  onFilter: (filter: Filter) => void
}

export function Toolbar({ views, filter, onFilter }: Props): JSX.Element {
  const { run, route, link, matches } = useScene()
  const { counts } = run.snapshot
  const search = useRef<HTMLInputElement>(null)
  useKeys({
    "/": () => search.current!.select(),
    ...Object.fromEntries(views.map((view, index) => [index + 1, () => location.assign(link({ view }))])),
  })

  function onKeyDown({ key, shiftKey, isComposing }: KeyboardEvent): void {
    const ids = [...(matches ?? [])]
    if (key === "Escape" && !filter.words) search.current!.blur()
    if (key !== "Enter" || isComposing || ids.length === 0) return
    const at = ids.indexOf(route.node!)
    location.assign(link({ node: ids.at(shiftKey ? Math.max(at, 0) - 1 : (at + 1) % ids.length) }, "bare"))
  }

  return (
    <div class="toolbar">
      <Tabs label="Views" names={views} current={route.view!} href={(view) => link({ view })} />
      <div class="chips" role="group" aria-label="Show only">
        {STATES.filter((state) => counts[state] > 0 || state === filter.state).map((state) => (
          <button
            key={state}
            type="button"
            title={`Show only what is ${state}`}
            aria-pressed={state === filter.state}
            onClick={() => onFilter({ ...filter, state: state === filter.state ? undefined : state })}
          >
            <StateIcon state={state} />
            {counts[state]} <span>{state}</span>
          </button>
        ))}
      </div>
      <div class="search">
        <input
          ref={search}
          type="search"
          placeholder="Search nodes"
          aria-label="Search nodes"
          value={filter.words}
          onInput={({ currentTarget }) => onFilter({ ...filter, words: currentTarget.value })}
          onKeyDown={onKeyDown}
        />
        <small aria-live="polite">{matches ? `${matches.size} found` : <kbd aria-hidden>/</kbd>}</small>
      </div>
    </div>
  )
}
