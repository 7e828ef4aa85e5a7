import { parseDocument } from "../document/document.ts"
import { compilePlan, type Compiled, type PlanLimits } from "../plan/compile.ts"
import type { Plan } from "../plan/plan.ts"
import { refuseProblems } from "../refusal.ts"
import { DEFAULT_SETTINGS } from "../settings.ts"

/** Reads and compiles the text of a plan file. */
export async function compileText(
  text: string,
  format: "yaml" | "json" = "yaml",
  limits: PlanLimits = DEFAULT_SETTINGS,
): Promise<Compiled> {
  const document = await parseDocument(text, format, `plan.${format}`, limits.max_nodes_per_run)
  const { plan, problems } = compilePlan(document.value, limits, "plan")
  return { plan, problems: document.fault ? [document.fault] : document.locate(problems) }
}

/** The plan of a definition that must be valid. */
export function planOf(definition: unknown, limits: PlanLimits = DEFAULT_SETTINGS): Plan {
  const { plan, problems } = compilePlan(definition, limits, "plan")
  refuseProblems("invalid_definition", "The plan has", problems)
  return plan
}
