import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"

const PACKAGE_FOLDER = /^.*\/node_modules\/(@[^/]+\/)?[^/]+/

/** The licence texts of the libraries that these modules belong to. */
export function licenseNotices(modulePaths: string[]): string {
  const folders = new Set(modulePaths.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []))
  return [...folders]
    .sort()
    .map(noticeOf)
    .join(`\n${"-".repeat(80)}\n\n`)
}

function noticeOf(folder: string): string {
  const read = (file: string): string => readFileSync(join(folder, file), "utf8")
  const { name, version, license, author } = JSON.parse(read("package.json")) as Record<string, string>
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file))
  // Some packages leave the text out, and only name their licence.
  if (files.length === 0 && license === "MIT" && typeof author === "string") {
    return `${name} ${version}\n\n${readFileSync("LICENSE", "utf8").replace(/^Copyright.*$/m, `Copyright (c) ${author}`)}`
  }
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled`)
  return `${name} ${version}\n\n${files.map(read).join("\n")}`
}
