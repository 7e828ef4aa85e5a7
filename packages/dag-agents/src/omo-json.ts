// omo.json is shared with other programs. What is not ours is passed over, and a bad value of ours costs only itself.
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as z from "zod"
import { isMapping, quote, refuseProblems, type Settings, settingsSchema, valueAt } from "@omo-dag/core"
import { readDocument } from "./documents.ts"
import type { Category } from "./routes.ts"

const categorySchema = z.object({
  model: z.string().min(1).optional(),
  tools: z.union([z.array(z.string()), z.record(z.string(), z.boolean())]).optional(),
  prompt_append: z.string().optional(),
  disable: z.boolean().optional(),
})

const taskSchema = z.object({ default_execution_mode: z.enum(["process", "in-process"]).optional() })

export interface OmoJson {
  settings: Partial<Settings>
  categories: Record<string, Category>
  executionMode?: "process" | "in-process"
  warnings: string[]
}

/** Reads `.omo/omo.jsonc` under `root`, else `.omo/omo.json`. */
export async function readOmoJson(root: string): Promise<OmoJson | undefined> {
  const file = ["omo.jsonc", "omo.json"].map((name) => join(root, ".omo", name)).find((path) => existsSync(path))
  if (!file) return undefined
  const { value, fault } = await readDocument(file, file)
  refuseProblems("invalid_settings", "The settings have", fault ? [fault] : [])
  const warnings: string[] = []

  function section<Schema extends z.ZodObject>(schema: Schema, ...path: string[]): Partial<z.output<Schema>> {
    const fields = Object.entries(schema.shape).flatMap(([name, field]) => {
      const { success, data } = z.safeParse(field, valueAt(value, [...path, name]))
      if (!success)
        warnings.push(`${file}: the value of ${quote([...path, name].join("."))} is not valid, and is ignored.`)
      return data === undefined ? [] : [[name, data]]
    })
    return Object.fromEntries(fields) as Partial<z.output<Schema>>
  }

  const categories = valueAt(value, ["categories"])
  const names = isMapping(categories) ? Object.keys(categories) : []
  return {
    settings: section(settingsSchema, "task", "dag"),
    categories: Object.fromEntries(names.map((name) => [name, section(categorySchema, "categories", name)])),
    executionMode: section(taskSchema, "task").default_execution_mode,
    warnings,
  }
}
