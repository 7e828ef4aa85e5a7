// Saved definitions, by name, for a host's script cells. It is shipped as it is, beside sdk.js.
import { readFile } from "node:fs/promises"
import { homedir } from "node:os"
import { delimiter, join } from "node:path"
import { start as startDefinition } from "./sdk.js"

/** A cell has a working folder and variables of its own, which only these see. */
const cell = /** @type {{ read?(path: string): Promise<string>, env?(name: string): string | undefined }} */ (
  globalThis
)

/**
 * Reads `<name>.json`, gives its key a suffix, and fills `{{key}}`, `{{date}}` and `{{datetime}}` in all its text.
 * @param {string} name
 * @param {{ suffix?: string }} [options] Default: the time, so that each start is a new run. Empty keeps the key.
 * @returns {Promise<import("./sdk.js").Definition>}
 */
export async function load(name, { suffix } = {}) {
  const saved = await find(name)
  const datetime = new Date().toISOString()
  suffix ??= datetime.slice(0, 19).replaceAll(/[-:]/g, "").replace("T", "-")
  const key = `${saved.key ?? name}${suffix === "" ? "" : `-${suffix}`}`
  /** @type {Record<string, string>} */
  const values = { "{{key}}": key, "{{date}}": datetime.slice(0, 10), "{{datetime}}": datetime }
  const filled = JSON.parse(JSON.stringify(saved), (_field, value) =>
    typeof value === "string" ? value.replaceAll(/\{\{\w+\}\}/g, (found) => values[found] ?? found) : value,
  )
  return { ...filled, key }
}

/**
 * @param {string} name
 * @param {{ suffix?: string }} [options]
 */
export async function start(name, options) {
  return startDefinition(await load(name, options))
}

/**
 * @param {string} name
 * @returns {Promise<{ key?: string }>}
 */
async function find(name) {
  if (!name || /[/\\]/.test(name)) throw new Error(`${JSON.stringify(name)} is not the name of a saved definition.`)
  const listed = cell.env?.("OMO_DAG_LIBRARY") ?? process.env.OMO_DAG_LIBRARY ?? ""
  const folders = [...listed.split(delimiter).filter(Boolean), ".omo/dags", join(homedir(), ".omo/dags")]
  for (const path of folders.map((folder) => join(folder, `${name}.json`))) {
    try {
      const saved = JSON.parse(await (cell.read?.(path) ?? readFile(path, "utf8")))
      if (!Array.isArray(saved?.nodes)) throw new Error('it has no list of "nodes"')
      return saved
    } catch (error) {
      const { code, message } = /** @type {NodeJS.ErrnoException} */ (error)
      if (code !== "ENOENT") throw new Error(`${path} cannot be used: ${message}.`, { cause: error })
    }
  }
  throw new Error(`There is no ${name}.json in ${folders.join(", ")}.`)
}
