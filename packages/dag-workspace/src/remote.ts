// Code travels between an owner and its workers through a git remote, under the run's own refs:
//
//   refs/dag/RUN/at/COMMIT   from the owner: a commit to work or to check on
//   refs/dag/RUN/N           from a worker: what an attempt left
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { type GitRemote, messageOf, quote, Refusal, type RunId } from "@omo-dag/core"
import { decode, Git, GitError } from "./git.ts"
import { openRepository } from "./repository.ts"

/** Half a minute in all: long enough for a hiccup, which would otherwise cost an agent's work. */
const RETRY_DELAYS_MS = [500, 1500, 4000, 8000, 16_000]
const REFS_A_PUSH = 500

/** A transfer that has stalled ends, and is tried again. */
const SETTINGS = ["http.lowSpeedLimit=1", "http.lowSpeedTime=60"]
const PUSH = ["push", "--quiet", "--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no"]
const FETCH = [
  "fetch",
  "--quiet",
  "--no-tags",
  "--no-prune",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--refmap=",
]

export function refOfCommit(runId: RunId, commit: string): string {
  return `refs/dag/${runId}/at/${commit}`
}

/** One repository's way to the remote. */
export class Courier {
  readonly #git: Git
  readonly #remote: string

  /** `remote` is a name or a URL. */
  constructor(cwd: string, remote: string) {
    this.#git = new Git({ cwd, settings: SETTINGS })
    this.#remote = remote
  }

  async push(commit: string, ref: string): Promise<void> {
    await patiently(() => this.#git.run([...PUSH, "--", this.#remote, `${commit}:${ref}`]))
  }

  /** Copies a ref under its own name. False if the remote has no such ref. */
  fetch(ref: string): Promise<boolean> {
    return patiently(async () => {
      try {
        await this.#git.run([...FETCH, "--", this.#remote, `${ref}:${ref}`])
        return true
      } catch (error) {
        if (error instanceof GitError && error.stderr.includes("couldn't find remote ref")) return false
        throw error
      }
    })
  }

  /** Rejects if a push would be turned away. It changes nothing. */
  async tryPush(commit: string): Promise<void> {
    await this.#git.run([...PUSH, "--dry-run", "--", this.#remote, `${commit}:refs/dag/trial`])
  }

  /** Deletes the commits that the owner sent, and those refs of `spent` that are still at the commit given. */
  async tidy(runId: RunId, spent = new Map<string, string>()): Promise<void> {
    const listing = decode(await this.#git.run(["ls-remote", "--refs", "--", this.#remote, `refs/dag/${runId}/*`]))
    const deletions = listing.split("\n").flatMap((line) => {
      const [commit, ref] = line.split("\t")
      return ref && (ref === refOfCommit(runId, commit!) || spent.get(ref) === commit) ? `:${ref}` : []
    })
    while (deletions.length > 0) await this.#git.run([...PUSH, "--", this.#remote, ...deletions.splice(0, REFS_A_PUSH)])
  }
}

async function patiently<T>(transfer: () => Promise<T>): Promise<T> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      return await transfer()
    } catch (error) {
      // The remote has answered, and would say the same again.
      if (!(error instanceof GitError) || /\[(remote )?rejected\]/.test(error.stderr)) throw error
      await sleep(delayMs, undefined, { ref: false })
    }
  }
  return transfer()
}

/** Makes sure that the remote, a name or a URL, would take `head`. */
export async function inspectRemote(cwd: string, given: string, head: string): Promise<GitRemote> {
  const { git, root, prefix } = await openRepository({ cwd })
  const isName = decode(await git.run(["remote"]))
    .split("\n")
    .includes(given)
  // Git takes a remote's relative path from the top of the repository, and a person from where they stand.
  const address = isName ? decode(await git.run(["remote", "get-url", "--", given])) : given
  const path = resolve(isName ? root : cwd, address)
  const url = existsSync(path) ? path : withoutLogin(address)
  if (!isName && url !== path && url !== address) {
    const message = `The remote's URL holds a login, which the run would have to keep. Add it with \`git remote add NAME URL\` and give that name, or give ${url} and use a credential helper.`
    throw new Refusal("invalid_arguments", message)
  }
  const name = isName ? given : url
  await new Courier(root, name).tryPush(head).catch((error: unknown) => {
    throw new Refusal("invalid_workspace", `Cannot push to the remote ${quote(name)}: ${messageOf(error)}`)
  })
  return { name, url, prefix }
}

/** Over HTTP a token may stand in the user's place. Over SSH the user is part of the address. */
export function withoutLogin(url: string): string {
  return url.replace(/^((?:\w+::)?([\w+]+):\/\/)([^/]*)@/, (_, start: string, scheme: string, login: string) =>
    scheme.includes("ssh") ? `${start}${login.split(":")[0]}@` : start,
  )
}
