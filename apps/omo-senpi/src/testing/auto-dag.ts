import { execFileSync } from "node:child_process"

/** Makes the project a repository, if need be, and commits all that it holds. */
export function commitAll({ cwd, env }) {
  const script =
    "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m t"
  execFileSync("sh", ["-c", script], { cwd, env })
}

export const holdsRight = (file) => ({ command: "grep", args: ["right", file] })

/** A task that passes once `ID.txt` holds "right". */
export const task = (id, fields = {}) => ({
  id,
  role: "implementer",
  modelClass: "fast",
  requirements: `Write ${id}.txt`,
  deliverable: `The file ${id}.txt`,
  dependsOn: [],
  checks: [holdsRight(`${id}.txt`)],
  ...fields,
})

export const request = (tasks, fields = {}) => ({
  id: "r",
  goal: "Ship it.",
  commitsAllowed: false,
  budgetMs: 600_000,
  tasks,
  finalChecks: [holdsRight("a.txt")],
  ...fields,
})
