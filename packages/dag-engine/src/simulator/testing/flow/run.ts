import type { Control, Launch, Order, StoredEvent } from "@omo-dag/core"
import { Inspector } from "../inspector.ts"
import { Oracle } from "../oracle.ts"
import type { Owner, Tampering } from "../owner.ts"
import { type Machine, Run } from "../run.ts"
import { FlowHistory } from "./history.ts"
import { replyOf, withFlow } from "./plans.ts"

/** A run of the same machine, with fan-outs, approvals, templates and schemas in its plans. */
export class FlowRun extends Run {
  override readonly oracle: FlowOracle
  override readonly inspector: Inspector
  override readonly tampering: Tampering = {
    findings: (onFinding) => (taskId, finding) => {
      if (finding.kind !== "ended" || finding.outcome.kind !== "succeeded") return onFinding(taskId, finding)
      const { launch } = this.attempts.get(taskId)!
      const isCareless = launch.prompt.includes("JSON Schema") && this.world.random.chance(this.world.odds.flaw)
      const text = replyOf(launch, isCareless)
      onFinding(taskId, { ...finding, outcome: { ...finding.outcome, output: { text, bytes: text.length } } })
    },
  }

  constructor(machine: Machine, name: string) {
    super(machine, name)
    this.oracle = new FlowOracle(this, machine.runs)
    this.inspector = new WorktreeInspector(this, machine)
  }

  override takeOpening(): StoredEvent[] | undefined {
    return super.takeOpening()?.map((event) => ("spec" in event ? { ...event, spec: withFlow(event.spec) } : event))
  }

  override ask(request: Control): void {
    super.ask("spec" in request && request.spec ? { ...request, spec: withFlow(request.spec) } : request)
  }
}

/** Keeps the checks that need no history of jobs: no worktree is shared, or reused before its capture. */
class WorktreeInspector extends Inspector {
  override attemptBegan(): void {}
  override errandBegan(): void {}
  override landing(): void {}
}

class FlowOracle extends Oracle {
  override readonly history: FlowHistory
  readonly #run: Run

  constructor(run: Run, allRuns: Run[]) {
    super(run, allRuns)
    this.#run = run
    this.history = new FlowHistory(run.world, run.attempts, run.site)
  }

  override afterStep(): void {
    const { history } = this
    const { owner, world, runId } = this.#run
    this.published([])
    if (owner && !world.isQuiet) return
    world.require(!owner || history.status !== "running" || this.#mayBeBusy(), `${runId} waits idle`)
    if (owner) this.compareWithReplay(owner.state!)
    const ready = history.inState("pending", "scheduled").find((node) => history.isUnblocked(node))
    const isHeldByApproval = history.pauseReason === "approval"
    const isAsking = history.inState("blocked").some(({ plan }) => plan.approval)
    world.require(!isHeldByApproval || isAsking, `${runId} is paused for an approval that is not asked`)
    world.require(!isHeldByApproval || !ready, `${runId}: an approval holds node ${ready?.plan.id}`)
  }

  #mayBeBusy(): boolean {
    return (
      this.#run.hasProcesses ||
      this.history.limitedAgents.size > 0 ||
      this.history.inState("blocked").some(({ plan }) => !plan.approval)
    )
  }

  override launched(launch: Launch, owner: Owner): void {
    super.launched(launch, owner)
    this.history.launched(launch)
  }

  override ordered({ id }: Order): void {
    this.published([])
    this.#run.world.require(this.history.orders.has(id), `${id} was performed before its record was on disk`)
  }

  override began({ taskId, nodeId }: Launch): void {
    const { attempts, world } = this.#run
    const isDoubled = [...attempts.values()].some(({ isAlive, launch }) => isAlive && launch.nodeId === nodeId)
    world.require(!isDoubled && !attempts.has(taskId), `node ${nodeId} has two attempts at once`)
  }
}
