// Models fill optional fields with blanks, and send objects as JSON text. What they meant is plain, so it is taken.

type Fields = Record<string, unknown>

/** The fields of a plan that hold a mapping, a list or a command, and so may have come as JSON text. */
const STRUCTURED = new Set([
  "nodes",
  "defaults",
  "dependsOn",
  "load_skills",
  "checks",
  "finalChecks",
  "run",
  "forEach",
  "output",
])

/** The arguments of a `workflow` call, put right where that takes no guess. What is still wrong is left for a refusal. */
export function forgive(sent: unknown): Fields {
  const given = decoded(sent)
  const args = isFields(given) ? withoutBlanks(given) : {}
  if (typeof args.action === "string") args.action = args.action.trim().toLowerCase()
  if (typeof args.node_id === "number") args.node_id = String(args.node_id)
  for (const name of ["detach", "offset"]) if (name in args) args[name] = decoded(args[name])
  args.node_ids = idsOf(args.node_ids)
  args.definition = partOfPlan(args.definition)
  return withoutBlanks(args)
}

function idsOf(sent: unknown): unknown[] | undefined {
  const list = decoded(sent)
  const ids = (Array.isArray(list) ? list : [sent]).filter((id) => !isBlank(id))
  return ids.length > 0 ? ids.map((id) => (typeof id === "number" ? String(id) : id)) : undefined
}

/** A definition, its `defaults`, a node or a judgment. An empty list stays where it has a meaning, as in `writes`. */
function partOfPlan(sent: unknown): unknown {
  const given = decoded(sent)
  if (!isFields(given)) return isBlank(given) ? undefined : sent
  const fields = Object.entries(given).map(([name, written]): [string, unknown] => {
    const parsed = STRUCTURED.has(name) ? decoded(written) : written
    const value = typeof parsed === "object" ? parsed : written
    if (["defaults", "judgment", "finalJudgment", "budget"].includes(name)) return [name, partOfPlan(value)]
    if (name === "output" && JSON.stringify(value) === "{}") return [name, undefined]
    if (!Array.isArray(value)) return [name, value]
    if (name === "forEach")
      return [name, value.length > 0 || /\{\{\s*item/.test(JSON.stringify(given)) ? value : undefined]
    if (name === "run") return [name, value.every(isBlank) ? undefined : value]
    return [name, (name === "nodes" ? value.map(partOfPlan) : value).filter((item) => !isBlank(item))]
  })
  const filled = withoutBlanks(Object.fromEntries(fields))
  return Object.keys(filled).length > 0 ? filled : undefined
}

function decoded(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value
  } catch {
    return value
  }
}

function withoutBlanks(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isBlank(value)))
}

function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "")
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value)
}
