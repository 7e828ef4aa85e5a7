import type { Control, EventOf, JobEvent, NodeId, Operation, Plan, PlanNode, TaskId } from "@omo-dag/core"
import type { History } from "./history.ts"
import { agentNameOf } from "./limit-history.ts"
import type { NodeRecord } from "./records.ts"
import { reviewerOf, type Site } from "./site.ts"

/** What is known of a node's work since a person last set it to run from the start. */
interface Execution {
  corrections: number
  conflicts: number
  /** Its agent succeeded, and nothing has been held against the work. */
  isSound?: boolean
  /** A person asked for it to be verified, whatever its agent did. */
  isRepaired?: boolean
  /** The attempt whose work was last captured. */
  workOf?: TaskId
  /** What the next attempt has to start from. */
  rejectedCommit?: string
  completedAs?: string
  job?: Job
}

/** One pass through the workspace. */
interface Job {
  /** Its attempt, once that has ended. */
  ended?: TaskId
  /** When it joined the landing queue. */
  queuedAt?: number
  onto?: string
  candidate?: string
  /** What its checks last saw. */
  tree?: string
  /** Whether its capture found what is not allowed. */
  breaksRules?: boolean
  /** Whether its reviewer gave no verdict. */
  isUnreviewed?: boolean
  /** The codes for which its work may be turned down. */
  grounds: Set<string>
}

const MAX_CONFLICTS = 3
const VERDICTS = ["check_failed", "judgment_failed", "merge_conflict", "setup_failed", "workspace_changed"]

/** The part of a run's history that concerns checks, landing and acceptance. It too uses none of the product's logic. */
export class JobHistory {
  plan!: Plan
  /** The orders in flight. */
  readonly orders = new Map<TaskId, { nodeId?: NodeId; operation: Operation }>()
  /** Present during final acceptance. */
  acceptance?: { tree?: string; hasFault?: boolean }

  readonly #history: History
  readonly #site: Site
  readonly #require: (holds: unknown, violation: string) => void
  readonly #executions = new Map<NodeId, Execution>()
  readonly #lostCaptures = new Set<TaskId>()
  readonly #mostWorktrees = { agent: 0, check: 0 }

  constructor(history: History, site: Site, require: (holds: unknown, violation: string) => void) {
    this.#history = history
    this.#site = site
    this.#require = require
  }

  get needsAcceptance(): boolean {
    const { finalChecks, finalJudgment, nodes } = this.plan
    return !!(finalChecks || finalJudgment || nodes.some(({ checks, judgment }) => checks || judgment))
  }

  of(id: NodeId): Execution {
    if (!this.#executions.has(id)) this.startOver(id)
    return this.#executions.get(id)!
  }

  startOver(id: NodeId): void {
    this.#executions.set(id, { corrections: 0, conflicts: 0 })
  }

  isGated({ checks, judgment, writes, prompt }: PlanNode): boolean {
    return !!(checks || judgment || writes || (prompt && this.plan.protect))
  }

  hasPassed({ id, checks = [], judgment }: PlanNode, tree: string): boolean {
    const examiners = [...checks.map(({ args }) => args[0]!), ...(judgment ? [reviewerOf(id)] : [])]
    return examiners.every((examiner) => this.#site.hasPassed(examiner, tree))
  }

  started({ plan }: NodeRecord): void {
    const execution = this.of(plan.id)
    const { workspace, commitsAllowed } = this.plan
    const isVerifying = execution.isSound || execution.isRepaired
    const isCrowded = this.#history.inState("running").some((other) => this.isGated(plan) || this.isGated(other.plan))
    this.#require(workspace || !isCrowded, `node ${plan.id} started beside another, and one of them is gated`)
    this.#require(!this.acceptance, `node ${plan.id} started during final acceptance`)
    if (!workspace && commitsAllowed !== false && !this.isGated(plan) && !isVerifying) return
    execution.job = { grounds: new Set() }
  }

  launched({ plan: { id } }: NodeRecord): void {
    const { isSound, isRepaired } = this.of(id)
    this.#require(!isSound && !isRepaired, `an agent ran again for the sound work of node ${id}`)
  }

  step(event: JobEvent): void {
    const { orderId, nodeId } = event
    if (event.type === "dag.workspace.stopping") return
    if (event.type === "dag.workspace.began") {
      this.orders.set(orderId, event)
      if (event.operation.kind === "stack") this.of(nodeId!).job!.queuedAt ??= this.#history.lastSeq
      return this.#countWorktree(event.operation)
    }
    const { operation } = this.orders.get(orderId)!
    const job = nodeId && this.of(nodeId).job
    const seen = job ?? this.acceptance!
    this.orders.delete(orderId)
    this.#require(!this.#site.errands.get(orderId)?.isAlive, `${orderId} was folded while its command ran`)
    const holdAgainst = (code: string): void => void (job ? job.grounds.add(code) : (this.acceptance!.hasFault = true))

    if (event.type === "dag.evidence.added") {
      const { workspace, fault } = event.evidence
      seen.tree = workspace.tree
      if (job) job.isUnreviewed = operation.kind === "review" && event.evidence.code === null
      return fault && holdAgainst(fault.code)
    }
    const { result } = event
    if ("mishap" in result) {
      if (operation.kind === "capture") {
        this.#lostCaptures.add(operation.taskId)
        this.of(nodeId!).workOf = undefined
      }
      if (result.mishap === "git_failed") holdAgainst("landing_failed")
      if (result.mishap !== "stopped" && result.mishap !== "limited")
        holdAgainst(result.mishap === "lost" ? "task_lost" : result.mishap)
      return
    }
    if ("identity" in result) seen.tree = result.identity.tree
    if ("tip" in result && !job) seen.tree = this.#site.git.treeAt(result.tip as string)
    if (!job) return
    if (operation.kind === "land") job.queuedAt = undefined
    if (operation.kind === "stack") {
      job.onto = operation.onto
      job.candidate = "commit" in result ? (result.commit as string) : undefined
      job.tree = job.candidate && this.#site.git.treeAt(job.candidate)
      job.grounds = new Set(job.candidate ? [] : ["merge_conflict"])
    }
    if (operation.kind === "capture" && "unresolved" in result) {
      if (result.trespass) job.grounds.add("out_of_bounds")
      // While no owner kept others out of a shared directory, anyone may have made that change.
      if (result.trespass && !result.commit) job.grounds.add("workspace_changed")
      if (result.unresolved.length > 0) job.grounds.add("merge_conflict")
      if (this.plan.commitsAllowed === false && result.identity.head !== operation.ground.identity.head)
        job.grounds.add("workspace_changed")
      job.breaksRules = [...job.grounds].some((code) => code !== "task_lost")
      if (!result.commit) return
      Object.assign(this.of(nodeId), { workOf: operation.taskId, rejectedCommit: undefined })
    }
  }

  rejected({ plan }: NodeRecord, code: string): void {
    const execution = this.of(plan.id)
    this.#requireGrounds(plan.id, code)
    this.#require(!plan.run && !execution.isRepaired, `node ${plan.id} has no agent to correct it`)
    if (code === "merge_conflict") this.#require(++execution.conflicts <= MAX_CONFLICTS, "too many rounds of conflict")
    else this.#require(++execution.corrections < (plan.attempts ?? 2), `node ${plan.id} exceeded its attempts`)
    execution.isSound = false
    execution.rejectedCommit = execution.workOf && this.#site.works.get(execution.workOf)!.commit
    execution.job = { grounds: new Set() }
  }

  /** `ofAgent` are the states that the end of its attempt alone would lead to, unless that succeeded. */
  left(
    node: NodeRecord,
    { to, error, reason, limit }: EventOf<"dag.node.transitioned">,
    ofAgent: string[] | undefined,
  ): void {
    const { plan, mustStop, messages } = node
    const { id } = plan
    const execution = this.of(id)
    const { ended, grounds, breaksRules, isUnreviewed } = execution.job!
    const isOwnFailure = ofAgent?.includes(to) && !grounds.has(error?.code ?? "")
    this.#require(![...this.orders.values()].some(({ nodeId }) => nodeId === id), `node ${id} left an order behind`)
    if (this.plan.workspace && ended) {
      this.#require(this.#site.works.has(ended) || this.#lostCaptures.has(ended), `the work of ${ended} was not kept`)
    }
    if (ended && this.plan.commitsAllowed === false && this.#site.committers.has(ended)) {
      this.#require(to === "failed" || to === "cancelled", `node ${id} got away with a forbidden commit`)
    }

    if (to === "completed") this.#completed(node, execution)
    else if (to === "cancelled") this.#require(mustStop === "cancel", `node ${id} was cancelled unasked`)
    else if (limit) {
      const awaited = agentNameOf(ofAgent ? plan.route : plan.judgment?.route)
      this.#require(limit.agent === awaited && (!ofAgent || isOwnFailure), `node ${id} waits for no reason`)
    } else if (to === "pending") {
      const isHeld = this.#history.limits.waits.has(agentNameOf(plan.route)!)
      const hasCause =
        ended || execution.isSound ? mustStop || messages.length > 0 : !this.#history.isGoing || mustStop || isHeld
      const isFine = isOwnFailure || hasCause || messages.length > 0 || reason.kind === "resumed"
      this.#require(isFine && mustStop !== "cancel", `node ${id} went pending for no reason`)
    } else if (!isOwnFailure) this.#requireGrounds(id, error!.code)

    const code = error?.code
    const isUnjudged = code === "landing_failed" || code === "task_lost" || (code === "judgment_failed" && isUnreviewed)
    const keepsWork = to === "pending" || limit || isUnjudged || (to === "cancelled" && !breaksRules)
    if (!keepsWork || messages.length > 0) execution.isSound = execution.isRepaired = false
    execution.job = undefined
  }

  accepted(event: EventOf<"dag.run.completed">, control: Control | undefined): void {
    const { accepted } = event
    this.#require(!!accepted === this.needsAcceptance, "a run is accepted if it completes and has something to check")
    if (!accepted) return
    const { git } = this.#site
    const { subject } = accepted
    const { nodes, finalChecks = [], finalJudgment } = this.plan
    const tree = typeof subject === "string" ? git.treeAt(subject) : subject.tree
    const checks = [...nodes.flatMap((node) => node.checks?.filter(({ once }) => !once) ?? []), ...finalChecks]
    const isJudged = !finalJudgment || control?.type === "approve" || this.#site.hasPassed(reviewerOf(undefined), tree)
    const isChecked = checks.every(({ args }) => this.#site.hasPassed(args[0]!, tree))
    this.#require(isChecked && isJudged, "it was accepted without passing on the final tree")
    this.#require(control?.type === "approve" || tree === this.acceptance?.tree, "it was accepted on an old tree")
    if (typeof subject !== "string" || control?.type === "approve") return
    const holdsAll = nodes.every(({ id }) => git.contains(subject, this.of(id).completedAs ?? "base"))
    this.#require(git.isOnBranch(subject) && holdsAll, "it was accepted on a tree that is not the final one")
  }

  #completed({ plan }: NodeRecord, execution: Execution): void {
    const { id } = plan
    const { candidate, tree, grounds } = execution.job!
    this.#require(execution.isSound || execution.isRepaired, `node ${id} completed, though its agent did not succeed`)
    this.#require(!grounds.has("out_of_bounds"), `node ${id} completed with a forbidden change`)
    this.#require(this.hasPassed(plan, tree!), `node ${id} completed without passing on that tree`)
    if (!this.plan.workspace) return
    const { from, to } = this.#site.works.get(execution.workOf!)!
    this.#require(candidate ? this.#site.git.isOnBranch(candidate) : from === to, `node ${id} completed unlanded`)
    execution.completedAs = candidate
  }

  #requireGrounds(id: NodeId, code: string): void {
    const { grounds, onto, queuedAt } = this.of(id).job!
    this.#require(grounds.has(code), `node ${id} was turned down for ${code} with no grounds`)
    if (!onto || !VERDICTS.includes(code)) return
    const isBehind = [...this.#executions.values()].some(({ job }) => (job?.queuedAt ?? Infinity) < queuedAt!)
    this.#require(!isBehind && this.#site.git.isOnBranch(onto), `node ${id} was blamed before all ahead had landed`)
  }

  /** Each slot may have one worktree of each pool, and a conversation that waits to go on keeps its own. */
  #countWorktree(operation: Operation): void {
    const name = operation.kind === "prepare" ? operation.worktree : "seat" in operation && operation.seat?.worktree
    if (!name) return
    const [pool, number] = name.split("-") as ["agent" | "check", string]
    const { concurrency } = this.#history
    const slots = Math.max(concurrency, this.#history.inState("running").length)
    const waiting = this.#history
      .inState("pending", "scheduled", "blocked")
      .filter(({ plan }) => this.of(plan.id).workOf)
    const most = Math.max(this.#mostWorktrees[pool], slots + (pool === "agent" ? waiting.length : 0))
    this.#mostWorktrees[pool] = most
    this.#require(Number(number) <= most, `${name} is more than the slots call for`)
  }
}
