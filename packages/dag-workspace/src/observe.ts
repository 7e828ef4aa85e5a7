// Runs a check or a reviewer between two identities.
import { join } from "node:path"
import { type Identity, isSameIdentity, type Observation, type Operation, type Outcome, type Seat } from "@omo-dag/core"
import { readNote, writeNote } from "./files.ts"
import type { Git } from "./git.ts"
import { streamDiff } from "./history.ts"
import { identify } from "./identity.ts"
import { Halt, type Job } from "./job.ts"
import type { Pool } from "./pool.ts"
import { prepare } from "./prepare.ts"
import type { Checkout } from "./repository.ts"
import { changedFiles } from "./trees.ts"

const MOST_CHANGED_FILES = 10
const MAX_DIFF_BYTES = 128 * 1024

interface Place {
  checkout: Checkout
  cwd: string
  before: Identity
}

export async function observe(
  pool: Pool,
  job: Job,
  operation: Operation<"check" | "review">,
  sharedCwd: string,
): Promise<Observation> {
  const { git } = pool.repository
  const { seat } = operation
  const { checkout, cwd, before } = await (seat ? takeSeat(pool, job, seat) : enterShared(pool, job, sharedCwd))
  const outcome = await (operation.kind === "check"
    ? job.runCommand(operation.check, cwd)
    : job.runReviewer(`${operation.prompt}\n\n${await describeChange(git, ...operation.change)}`, cwd))
  const after = await identify(checkout)
  const used = operation.kind === "review" && { runStats: outcome.runStats }
  // The user may have edited while no owner was there, so the change cannot be laid to the command.
  if (!seat && job.isRepeat && !isSameIdentity(before, after)) throw new Halt({ mishap: "lost", ...used })

  const side = before.tree === after.tree ? "index" : "tree"
  const changed = (await changedFiles(git, before[side], after[side])).slice(0, MOST_CHANGED_FILES)
  return { before, after, changed, ...resultOf(outcome), ...used }
}

async function takeSeat(pool: Pool, job: Job, { worktree, commit }: Seat): Promise<Place> {
  const { checkout, ground } = await prepare(pool, job, { worktree, tip: commit })
  return { checkout, cwd: ground.cwd, before: ground.identity }
}

async function enterShared({ repository, folder }: Pool, job: Job, cwd: string): Promise<Place> {
  const notePath = join(folder, `${job.order.id}.json`)
  const noted = await readNote<Identity>(notePath)
  job.isRepeat = noted !== undefined
  const before = noted ?? (await identify(repository))
  if (!noted) await writeNote(notePath, before)
  return { checkout: repository, cwd, before }
}

function resultOf(outcome: Outcome): Omit<Observation, "before" | "after" | "changed"> {
  const { code = null, stdout = outcome.output?.text ?? "", stderr = "" } = outcome.exit ?? {}
  if (outcome.kind !== "failed") return { code: 0, stdout, stderr }
  return { code, stdout, stderr, failure: outcome.message, ...(outcome.code === "start_failed" && { unstarted: true }) }
}

async function describeChange(git: Git, from: string, to: string): Promise<string> {
  const chunks: Uint8Array[] = []
  let bytes = 0
  for await (const chunk of streamDiff(git, from, to)) {
    chunks.push(chunk)
    if ((bytes += chunk.length) > MAX_DIFF_BYTES) break
  }
  if (bytes === 0) return "No file was changed."
  const diff = Buffer.concat(chunks).toString("utf8", 0, MAX_DIFF_BYTES)
  const extent = bytes > MAX_DIFF_BYTES ? "The start of the change, which is too long to show whole" : "The change"
  return `${extent} (\`git diff ${from} ${to}\`):\n\n${diff}`
}
