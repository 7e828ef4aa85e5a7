import type { ComponentChildren, JSX } from "preact"
import { useEffect, useState } from "preact/hooks"
import { useKeys } from "../keys.ts"
import { Dialog } from "./dialog.tsx"
import { IconButton } from "./icons.tsx"

const KEYS = {
  "1 to 5": "Go to a view",
  "/": "Search; Enter opens each match in turn",
  "← ↑ ↓ →": "Move between the graph's nodes; Enter opens one",
  "+ − 0": "Zoom in, out, or to fit",
  Esc: "Close the node",
  "?": "Show these keys",
}

const root = document.documentElement
root.style.colorScheme = localStorage.getItem("theme") ?? ""

function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"
  const wanted = (root.style.colorScheme || system) === "dark" ? "light" : "dark"
  root.style.colorScheme = wanted === system ? "" : wanted
  localStorage.setItem("theme", root.style.colorScheme)
}

export function TopBar({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  const [showsKeys, setShowsKeys] = useState(false)
  useKeys({ "?": () => setShowsKeys(true) })
  useEffect(() => void (document.title = `${title} · dag`), [title])
  return (
    <header class="top-bar">
      <a class="home" href="#/">
        <img src="/web.svg" alt="" width={22} height={22} />
        Runs
      </a>
      {children}
      <span class="page-tools">
        <IconButton icon="keys" label="Keys" onClick={() => setShowsKeys(true)} />
        <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      </span>
      {showsKeys && (
        <Dialog title="Keys" onClose={() => setShowsKeys(false)}>
          <dl class="keys">
            {Object.entries(KEYS).map(([key, deed]) => (
              <>
                <dt>
                  <kbd>{key}</kbd>
                </dt>
                <dd>{deed}</dd>
              </>
            ))}
          </dl>
        </Dialog>
      )}
    </header>
  )
}
