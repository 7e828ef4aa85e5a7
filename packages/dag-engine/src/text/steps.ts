import { joinWords, type NodeSnapshot, plural, type RunRow, type Snapshot } from "@omo-dag/core"
import { dagCommand, lookAt, type Need, needsOf, type Step } from "../explaining/needs.ts"

const REPAIRABLE = ["check_failed", "judgment_failed", "workspace_changed"]
/** A transcript has nothing to say about these. */
const NOT_THE_AGENTS = ["landing_failed", "approval_rejected", "task_interrupted"]

/** What to type next: for the first need of each kind, its command and those that help to decide on it. */
export function stepsAfter(snapshot: Snapshot, needs: Need[] = needsOf(snapshot)): Step[] {
  const kinds = [...new Set(needs.map(({ kind }) => kind))]
  // A pause holds up all the rest.
  kinds.sort((a, b) => Number(b === "pause") - Number(a === "pause"))
  const steps = kinds.flatMap((kind) =>
    stepsFor(
      snapshot,
      needs.filter((need) => need.kind === kind),
    ),
  )
  const all = [...steps, ...closingSteps(snapshot)]
  return all.filter(({ command }, index) => all.findIndex((step) => step.command === command) === index)
}

/** For a run of which only the status is known. */
export function stepsOn({ runId, status, pause }: Pick<RunRow, "runId" | "status" | "pause">): Step[] {
  const step = stepOn(runId)
  if (status === "running") return [step("follow it live", "watch"), step("wait for its outcome", "wait")]
  const needsMore = pause?.reason === "budget" || pause?.reason === "approval"
  return [status === "paused" && !needsMore ? step("go on", "resume") : step("see how it stands", "status")]
}

/** Whether `verify` is a way on from a node's failure. */
export function isRepairable({ state, error, childCount }: NodeSnapshot): boolean {
  return state === "failed" && !childCount && REPAIRABLE.includes(error!.code)
}

function stepOn(runId: string): (purpose: string, verb: string, ...words: string[]) => Step {
  return (purpose, verb, ...words) => ({ command: dagCommand(verb, runId, ...words), purpose })
}

/** `needs` are all of one kind. */
function stepsFor(snapshot: Snapshot, needs: Need[]): Step[] {
  const step = stepOn(snapshot.runId)
  const [{ kind, nodeId, command }] = needs as [Need]
  const retry = (what: string): Step =>
    needs.length > 1
      ? step(`run the ${plural(needs.length, `${what} node`)} again`, "retry")
      : { command, purpose: "run it again" }
  switch (kind) {
    case "failure": {
      const failed = new Set(needs.map((need) => need.nodeId))
      const node = snapshot.nodes.find(({ id, error }) => failed.has(id) && !NOT_THE_AGENTS.includes(error!.code))
      if (!node) return [retry("failed")]
      if (node.error!.code === "invalid_data") return [step("mend the plan", "amend", "PLAN")]
      const why = step("see what led to it", "why", node.id)
      return isRepairable(node)
        ? [
            why,
            lookAt(snapshot.runId, node),
            step("see the rejected work", "diff", node.id),
            retry("failed"),
            // In a worktree, a repair takes more steps than this.
            ...(node.refs ? [] : [step("check it after a repair by hand", "verify", node.id)]),
          ]
        : [why, lookAt(snapshot.runId, node), retry("failed")]
    }
    case "approval":
      return [{ command, purpose: "say yes" }, step("say no", "reject", nodeId!)]
    case "acceptance":
      return [
        step("read what was found", "checks"),
        step("change the plan", "amend", "PLAN"),
        step("check the final tree again", "finalize"),
        { command, purpose: "overrule the final judgment" },
      ]
    case "cancelled":
      return [retry("cancelled")]
    case "no_worker":
      return [{ command, purpose: "start a worker" }]
    case "no_server":
      return [{ command, purpose: "check the server" }]
    case "pause":
      return [{ command, purpose: command.includes("--budget") ? "go on, with more" : "go on" }]
    case "drift":
      return [{ command, purpose: "check what is there now" }]
  }
}

function closingSteps(snapshot: Snapshot): Step[] {
  const { runId, status, nodes, branch, base, drift } = snapshot
  const step = stepOn(runId)
  if (status === "running") return stepsOn(snapshot).slice(0, 1)
  if (status === "paused" || status === "pending") return []
  const report = step("the whole run, in Markdown", "report")
  if (status !== "completed" || (branch && drift)) return [report]
  return [
    base ? step("see the changes", "diff") : step("see its result", "output", nodes.at(-1)!.id),
    report,
    ...(branch ? [{ command: joinWords(["git", "merge", branch]), purpose: "take the work" }] : []),
  ]
}
