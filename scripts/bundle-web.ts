// The page that `dag ui` serves: web.js, web.css, web.html and web.svg.
import { readdirSync, readFileSync } from "node:fs"
import { build, type OutputChunk } from "rolldown"
import type { DistFile } from "./bundle.ts"

const SOURCE = "apps/web/src"

export async function bundleWeb(): Promise<OutputChunk[]> {
  const { output } = await build({
    input: { web: `${SOURCE}/main.tsx` },
    platform: "browser",
    tsconfig: "apps/web/tsconfig.json",
    // The page shares the engine's wording. All else of the engine is shaken out, and with it Node's modules.
    external: /^node:/,
    moduleTypes: { ".woff2": "binary" },
    treeshake: { moduleSideEffects: false },
    output: { minify: true, comments: false, codeSplitting: false },
    write: false,
  })
  const [page] = output
  if (page.imports.length > 0) throw new Error(`The page needs ${page.imports.join(", ")}, which no browser has.`)
  return [page]
}

export function webFiles(): DistFile[] {
  const read = (name: string): string => readFileSync(`${SOURCE}/${name}`, "utf8")
  const sheets = readdirSync(`${SOURCE}/styles`).sort()
  return [
    { name: "web.css", text: sheets.map((name) => read(`styles/${name}`)).join("\n") },
    { name: "web.svg", text: read("icon.svg") },
    { name: "web.html", text: read("index.html") },
  ]
}
