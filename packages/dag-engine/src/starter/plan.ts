import type { Toolchain } from "./toolchain.ts"

interface Choices extends Toolchain {
  agent: string
  workspace: "worktree" | "shared"
  /** The way from the plan to its JSON Schema. */
  schema?: string
}

/** A small plan to try and then rewrite: two tasks side by side, and one that waits for both. */
export function starterPlan({ agent, workspace, test, setup, schema }: Choices): string {
  const isolated = workspace === "worktree"
  const lines = [
    schema && `# yaml-language-server: $schema=${schema}`,
    "# A first plan. Run it as it is, then put your own tasks in.",
    "goal: Leave this project a little better tested and documented.",
    isolated
      ? "workspace: worktree # Agents work in copies, and their changes land on a new branch."
      : "workspace: shared # Agents work in this folder. Worktrees and checks need git: see `dag doctor`.",
    isolated && setup && `setup: [${setup}]`,
    `defaults: { subagent_type: ${JSON.stringify(agent)} }`,
    "nodes:",
    "  - id: add-test",
    "    prompt: Find one behaviour of this project that has no test, and add a test for it. Change nothing else.",
    isolated &&
      (test
        ? `    checks: [${test}] # The work is accepted only if this passes.`
        : "    # checks: [make test] # No test command was found. With one here, work is accepted only if it passes."),
    "  - id: fix-readme",
    "    prompt: Find one thing that the README gets wrong or leaves out, and mend it. Change nothing else.",
    "  - id: suggest",
    "    dependsOn: [add-test, fix-readme]",
    "    prompt: List the three tasks that would help this project most. Change nothing.",
    ...(!isolated && test ? ["  - id: test", "    dependsOn: [add-test, fix-readme]", `    run: ${test}`] : []),
  ]
  return `${lines.filter(Boolean).join("\n")}\n`
}
