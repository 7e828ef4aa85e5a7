import { existsSync, readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import * as z from "zod"
import type { HostContext, PiSdk } from "../host.ts"
import type { ModelClass } from "./inputs.ts"

/** A list, or one text with commas. */
const names = z
  .union([z.array(z.string()), z.string().transform((text) => text.split(","))])
  .transform((list) => list.flatMap((name) => name.trim() || []))
  .nullish()

const roleFields = z.object({ name: z.string().min(1), tools: names, extensions: names, skills: names })

const route = z.object({ model: z.string().min(1), thinkingLevel: z.string().optional() })
const classesFile = z.object({
  profiles: z.record(z.string(), z.object({ primary: route, fallback: route.optional() })).optional(),
})

export type Role = z.output<typeof roleFields> & { instructions: string }

/** The user's Roles, by name. */
export function readRoles(sdk: PiSdk): Map<string, Role> {
  const folder = join(sdk.getAgentDir(), "config", "pi-subagent")
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".md")) : []
  const roles = files.toSorted().map((name) =>
    readFile(join(folder, name), (text): Role => {
      const { frontmatter, body } = sdk.parseFrontmatter(text)
      return { ...roleFields.parse(frontmatter), instructions: body.trim() }
    }),
  )
  return new Map(roles.map((role) => [role.name, role]))
}

/** As Pi's `--model` takes it. The fallback stands in for a primary that the host has no login for. */
export function modelOf(sdk: PiSdk, ctx: HostContext, modelClass: ModelClass): string | undefined {
  const nameOf = ({ provider, id }: { provider: string; id: string }): string => `${provider}/${id}`
  const file = join(sdk.getAgentDir(), "config", "pi-task-models", "config.json")
  const profile =
    existsSync(file) && readFile(file, (text) => classesFile.parse(JSON.parse(text))).profiles?.[modelClass]
  if (!profile) return ctx.model && nameOf(ctx.model)

  const available = new Set(ctx.modelRegistry.getAvailable().map(nameOf))
  const routes = [profile.primary, profile.fallback ?? []].flat()
  const usable = routes.find(({ model }) => available.has(model))
  if (usable) return usable.thinkingLevel ? `${usable.model}:${usable.thinkingLevel}` : usable.model
  const models = routes.map(({ model }) => model).join(" or ")
  throw new Error(`The model class "${modelClass}" needs ${models}, which is not available. Log in, or change ${file}.`)
}

function readFile<Value>(file: string, parse: (text: string) => Value): Value {
  try {
    return parse(readFileSync(file, "utf8"))
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : (error as Error).message
    throw new Error(`${file} cannot be used: ${why}`, { cause: error })
  }
}
