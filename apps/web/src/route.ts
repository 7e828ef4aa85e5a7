// All that says what is on screen is in the fragment: #/RUN/VIEW?node=ID&tab=TAB&attempt=N
import { useEffect, useState } from "preact/hooks"

export interface Route {
  run?: string
  view?: string
  node?: string
  tab?: string
  attempt?: number
}

export function hrefOf({ run, view, ...rest }: Route): string {
  const path = [run, view].flatMap((part) => (part === undefined ? [] : encodeURIComponent(part))).join("/")
  const pairs = Object.entries(rest).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]))
  return `#/${path}${pairs.length > 0 ? `?${new URLSearchParams(pairs).toString()}` : ""}`
}

export function routeOf(hash: string): Route {
  const [, run, view, query] = /^#?\/?([^/?]+)?\/?([^/?]+)?[^?]*\??(.*)/s.exec(hash)!
  // Unlike decodeURIComponent, this takes a malformed escape as it stands.
  const decoded = (part?: string): string | undefined => part && new URLSearchParams(`_=${part}`).get("_")!
  const { node, tab, attempt = "" } = Object.fromEntries(new URLSearchParams(query))
  return {
    run: decoded(run),
    view: decoded(view),
    node,
    tab,
    attempt: /^[1-9]\d*$/.test(attempt) ? Number(attempt) : undefined,
  }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(() => routeOf(location.hash))
  useEffect(() => {
    const follow = (): void => setRoute(routeOf(location.hash))
    follow()
    addEventListener("hashchange", follow)
    return () => removeEventListener("hashchange", follow)
  }, [])
  return route
}
