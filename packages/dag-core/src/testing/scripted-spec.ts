import { compilePlan, DEFAULT_SETTINGS, fingerprintOf, routeKey, type Spec } from "../index.ts"

/** A plan whose agents are never started. `command` and `function` have those drivers, and any other is Pi. */
export function scriptedSpec(draft: object): Spec {
  const { plan, problems } = compilePlan(draft, DEFAULT_SETTINGS)
  if (problems[0]) throw new Error(problems[0].message)
  const routes = [...plan.nodes.flatMap(({ route, judgment }) => [route, judgment?.route]), plan.finalJudgment?.route]
  const agents = routes.flatMap((route) => {
    if (route?.kind !== "agent") return []
    const { agent: name } = route
    const driver = name === "command" || name === "function" ? name : "pi"
    return [
      [routeKey(route), { driver, name, command: driver, args: [], concurrency: plan.agents?.[name]?.concurrency }],
    ]
  })
  return { plan, fingerprint: fingerprintOf(plan), agents: Object.fromEntries(agents), skillTexts: {}, nodeSkills: [] }
}
