import { spawnSync } from "node:child_process"
import { join } from "node:path"
import { project } from "./project.ts"

/**
 * The agent `script` runs the first line of its prompt as a shell script, after keeping the whole prompt in a file.
 * The reviewer `judge` runs its criterion the same way.
 */
const keepPrompt = `p=$(mktemp "$GATES/prompt.XXXXXX"); cat > "$p"; echo "$DAG_NODE_ID $p" >> "$GATES/prompts"`
const AGENTS = {
  script: { command: "sh", args: ["-c", `${keepPrompt}; eval "$(head -n 1 "$p")"`] },
  judge: { command: "sh", args: ["-c", `${keepPrompt}; eval "$(head -n 1 "$p" | sed 's/^[^:]*: //')"`] },
}

export const agent = (id, script, fields = {}) => ({ id, prompt: script, subagent_type: "script", ...fields })
export const check = (script) => ["sh", "-c", script]
export const judged = (script) => ({ criterion: script, subagent_type: "judge" })

/** Shell that waits until the test, or another script, has called `mark(name)`. */
export const after = (name) => `until [ -e "$GATES/${name}.sh" ]; do sleep 0.02; done`
export const mark = (name) => `touch "$GATES/${name}.sh"`

/** A scratch project that is a git repository with one commit of `files`. */
export function repository(files: Record<string, string> = { "README.md": "A project.\n" }, options?) {
  const place = project(options)
  const git = (...args) => {
    const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    const { status, stdout, stderr } = spawnSync("git", [...identity, ...args], {
      cwd: place.cwd,
      env: place.env,
      encoding: "utf8",
    })
    if (status !== 0) throw new Error(`git ${args.join(" ")}: ${stderr}`)
    return stdout.trimEnd()
  }
  git("init", "-q", "-b", "main")
  for (const [name, text] of Object.entries(files)) place.write(name, text)
  git("add", "-A")
  git("commit", "-qm", "Begin")

  const planFile = join(place.root, "plan.json")
  const plan = (nodes, fields = {}) => place.write(planFile, { agents: AGENTS, ...fields, nodes })
  return {
    ...place,
    git,
    plan,
    planFile,
    run: (nodes, fields = {}) => place.json("run", plan(nodes, fields)),
    /** The prompts that a node's agents and reviewers were given, oldest first. */
    prompts: (id) =>
      place
        .read(join(place.env.GATES, "prompts"))
        .split("\n")
        .filter((line) => line.startsWith(`${id} `))
        .map((line) => place.read(line.slice(id.length + 1))),
    /** The lines that scripts have appended to `$GATES/log`. */
    log: () => place.read(join(place.env.GATES, "log")).split("\n").slice(0, -1),
    landed: (branch = "dag/plan") =>
      git("log", "--reverse", "--format=%(trailers:key=Dag-Node,valueonly,separator=)", `main..${branch}`)
        .split("\n")
        .filter(Boolean),
    /** All that the user has, which no run in worktrees may change. */
    checkout: () => [
      git("status", "--porcelain", "--branch"),
      git("diff", "HEAD"),
      git("ls-files", "-s"),
      git("rev-parse", "HEAD"),
      git("stash", "list"),
    ],
  }
}

export const nodeOf = (result, id) => (result.snapshot ?? result).nodes.find((node) => node.id === id)
