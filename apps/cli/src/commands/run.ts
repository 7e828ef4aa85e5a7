import type { Engine, RunHandle, RunResult, StartOptions } from "@omo-dag/engine"
import { type Command, InvalidArgumentError } from "commander"
import { EXIT, print, printRun, wantsJson } from "../output.ts"
import { onInterrupt } from "../signals.ts"
import { describePlan, describeRehearsal } from "../views/plan.ts"
import type { Progress } from "../views/progress.ts"
import { describeDetached, describeOutcome, describeStart } from "../views/run.ts"
import { command, wholeNumber, withEngine } from "./command.ts"

const DETACH = "run under a detached owner, and return at once"

export function addRunCommands(program: Command): void {
  command(program, "validate <plan>", "check a plan, and show its order of work", "dag validate plan.yaml").action(
    (plan: string) =>
      withEngine(async (engine) => print(await engine.validate(plan), (compiled) => describePlan(plan, compiled))),
  )

  command(
    program,
    "run <plan>",
    "run a plan; the same plan again joins, resumes or reuses its run",
    "dag run plan.yaml --detach",
  )
    .option("--detach", DETACH)
    .option("--fresh", "start a new run, even if the plan's key has one")
    .option("--dry-run", "launch no agent: resolve them all, and try setup and the final checks on the base")
    .option("--concurrency <n>", "slots for this run, in place of the plan's", wholeNumber(1))
    .option("--temporal <address>", "run its attempts and checks on the workers of this Temporal server")
    .option("--remote <name-or-url>", "with --temporal, in worktree mode: the git remote through which code travels")
    .option("--queue <name>", "with --temporal: the queue of the nodes that name none")
    .option(
      "--heartbeat-timeout <duration>",
      "with --temporal: the silence after which a worker is lost (default: 15s)",
    )
    .action(
      (plan: string, { detach = false, dryRun, ...options }: StartOptions & { detach?: boolean; dryRun?: boolean }) =>
        dryRun ? rehearse(plan, options) : own(detach, (engine) => engine.start(plan, options), plan),
    )

  command(program, "resume <run>", "go on with a paused run", "dag resume parser-v2")
    .option("--detach", DETACH)
    .option("--budget <name=total>", "a new total, such as time=8h, tokens=5000000 or usd=60; may be repeated", limits)
    .action((runId: string, { detach = false, budget }: { detach?: boolean; budget?: Record<string, string> }) =>
      own(detach, (engine) => engine.resume({ runId, budget })),
    )

  command(program, "wait <run>", "wait until a run settles or pauses, without owning it", "dag wait parser-v2").action(
    (runId: string) => withEngine(async (engine) => report(await engine.wait({ runId }))),
  )
}

/** The engine says which limits it knows. */
function limits(text: string, earlier: object = {}): object {
  const [, name, value] = /^(\w+)=(.+)$/.exec(text) ?? []
  if (!name) throw new InvalidArgumentError("It must be a limit and its value, such as time=8h.")
  return { ...earlier, [name]: value }
}

function rehearse(
  plan: string,
  { fresh: _fresh, concurrency: _concurrency, ...placement }: StartOptions,
): Promise<void> {
  return withEngine(async (engine) => {
    onInterrupt((count) => (count > 1 ? process.exit(EXIT.interrupted) : void engine.close()))
    process.on("SIGHUP", () => void engine.close())
    const rehearsal = await engine.rehearse(plan, placement)
    print(rehearsal, () => describeRehearsal(plan, rehearsal))
    if (!rehearsal.ok) process.exitCode = EXIT.failed
  })
}

async function own(detach: boolean, begin: (engine: Engine) => Promise<RunHandle>, plan?: string): Promise<void> {
  const { Progress } = await import("../views/progress.ts")
  const progress = new Progress(wantsJson ? process.stderr : process.stdout)
  const inForeground = async (engine: Engine): Promise<void> => {
    leaveOnSignals(engine, progress)
    const run = await begin(engine)
    progress.say(describeStart(run, plan))
    await report(await progress.follow(engine, run))
  }
  const inBackground = async (engine: Engine): Promise<void> => {
    const run = await begin(engine)
    print({ runId: run.runId, reused: run.reused }, () => [...describeStart(run, plan), ...describeDetached(run)])
  }
  return withEngine(detach ? inBackground : inForeground, { detach })
}

/** Ctrl-C and SIGTERM pause the run and stop its attempts. A closed terminal leaves them running for the next owner. */
function leaveOnSignals(engine: Engine, progress: Progress): void {
  const exit = (): never => process.exit(EXIT.interrupted)
  onInterrupt((count) => {
    if (count > 2) exit()
    // A read is answered once the stops are on disk, and from then on the keeper sees them through.
    if (count === 2) return void engine.list().then(exit, exit)
    progress.say(["Leaving. Press Ctrl-C again to skip the wait."])
    void engine.close({ stopAttempts: true })
  })
  process.on("SIGHUP", () => void engine.close())
}

function report(result: RunResult): Promise<void> {
  const codes = { completed: EXIT.success, failed: EXIT.failed, cancelled: EXIT.failed, paused: EXIT.paused }
  // A run that still goes on was only joined, and then left.
  process.exitCode =
    result.status === "running" || result.status === "pending" ? EXIT.interrupted : codes[result.status]
  return printRun(result, describeOutcome)
}
