import { existsSync } from "node:fs"
import { rm } from "node:fs/promises"
import * as z from "zod"
import { allNodes, parseDuration, quote, Refusal, type RefusalJson, type RunId, type RunRow } from "@omo-dag/core"
import { discardRehearsal, holderOf, prune, RunReader, type StateFolder } from "@omo-dag/store"
import { Courier, dropRefs, removeWorktrees } from "@omo-dag/workspace"
import { type Context, inBackground } from "../context.ts"
import { findRun } from "../reading/read-run.ts"
import { auditLandings } from "../reading/workspace.ts"
import { operation, runName } from "./operation.ts"

const DAY_MS = 86_400_000
const PRUNE_EVERY_MS = 3_600_000

/** Unlike a plan's durations, it sets no timer and so has no upper limit. */
const age = z
  .string()
  .refine((text) => parseDuration(text) !== undefined, {
    error: ({ input }) => `must be a duration such as 12h or 30d, not ${quote(String(input))}`,
  })
  .transform(parseDuration)

export interface Audit {
  runId: RunId
  ok: boolean
  /** How many events were replayed and found sound. */
  events: number
  /** How many commits the run has landed. */
  commits: number
  /** Commits that others put on the result branch. They pass only beneath a tree that was accepted. */
  foreignCommits?: string[]
  violations: RefusalJson[]
}

/** Replays the journal against the checksums and the invariants, and matches each landed commit to its evidence. */
export const audit = operation({ runId: runName }, async (context, input): Promise<Audit> => {
  const runId = await findRun(context, input.runId)
  const violations: RefusalJson[] = []
  let foreignCommits: string[] = []
  let [events, commits] = [0, 0]
  try {
    const { run } = await new RunReader(context.folder, runId).read((commit) => (events += commit.length))
    commits = run.landings.length
    const landings = await auditLandings(run)
    violations.push(...landings.violations)
    foreignCommits = landings.foreignCommits
  } catch (error) {
    if (!(error instanceof Refusal) || error.code !== "journal_corrupt") throw error
    violations.push(error.toJSON())
  }
  return {
    runId,
    ok: violations.length === 0,
    events,
    commits,
    violations,
    ...(foreignCommits.length > 0 && { foreignCommits }),
  }
})

/** Removes the project's settled runs that are older than `olderThan`, or else than the setting `retention_days`. */
export const gc = operation(
  { olderThan: age.optional(), dryRun: z.boolean().optional() },
  async (context, { olderThan, dryRun }) => ({ removed: await pruneOld(context, olderThan, dryRun) }),
)

/** Retention runs behind a start. It leaves the last hour's runs alone, whose results may still be awaited. */
export function pruneNowAndThen(context: Context): void {
  if (Date.now() - context.prunedAtMs < PRUNE_EVERY_MS) return
  context.prunedAtMs = Date.now()
  void inBackground(context, pruneOld(context, Math.max(context.settings.retention_days * DAY_MS, PRUNE_EVERY_MS)))
}

async function pruneOld(
  { folder, cwd, project, settings }: Context,
  ageMs = settings.retention_days * DAY_MS,
  dryRun = false,
): Promise<RunRow[]> {
  // The result branch stays, and so does the ref of every attempt whose work has not landed.
  const release = async ({ runId, branch }: RunRow): Promise<void> => {
    if (branch === undefined) return rm(folder.worktrees(runId), { recursive: true, force: true })
    const { run } = await new RunReader(folder, runId).read()
    const [nodes, { origin }] = [allNodes(run), run]
    if (!existsSync(origin.cwd)) return
    await removeWorktrees(origin.cwd, folder.worktrees(runId))
    const spent = new Map(
      nodes.flatMap(({ tasks }) =>
        tasks.flatMap(({ work, landed }) =>
          work?.ref && (landed || work.from === work.to) ? [[work.ref, work.commit!] as const] : [],
        ),
      ),
    )
    const remote = origin.temporal?.remote
    // A remote that has gone must not keep the run for ever.
    if (remote) await new Courier(origin.project, remote.name).tidy(runId, spent).catch(() => {})
    await dropRefs(origin.cwd, [...spent.keys()])
  }
  if (!dryRun) await clearRehearsals(folder, cwd)
  return prune(folder, { beforeMs: Date.now() - ageMs, allows: (row) => row.project === project, release, dryRun })
}

/** A dry run has no journal, and holds its git lock for as long as it lives. */
async function clearRehearsals(folder: StateFolder, cwd: string): Promise<void> {
  for (const runId of folder.pooledRunIds()) {
    if (existsSync(folder.journal(runId)) || holderOf(folder.lock(runId, "git"))) continue
    await removeWorktrees(cwd, folder.worktrees(runId))
    await discardRehearsal(folder, runId)
  }
}
