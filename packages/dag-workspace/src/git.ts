import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { mkdtemp, rm } from "node:fs/promises"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { Readable } from "node:stream"
import { buffer, text } from "node:stream/consumers"
import { messageOf } from "@omo-dag/core"

/** These overrule whatever in the user's configuration could prompt, linger, or make git trust a cache. */
const SETTINGS = [
  "core.hooksPath=/dev/null",
  // A hook may also be defined in the configuration. These are the two that our commands fire.
  "hook.reference-transaction.enabled=false",
  "hook.post-index-change.enabled=false",
  "core.fsmonitor=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.ignoreStat=false",
  "core.trustctime=true",
  "core.checkStat=default",
  "core.safecrlf=false",
  "core.quotePath=false",
  "core.fsync=committed,reference",
  "core.fsyncMethod=batch",
  "core.filesRefLockTimeout=2000",
  "sparse.expectFilesOutsideOfPatterns=false",
  "submodule.recurse=false",
  "gc.auto=0",
  "maintenance.auto=false",
  "i18n.commitEncoding=UTF-8",
  "i18n.logOutputEncoding=UTF-8",
  "user.useConfigOnly=true",
]

/** These tie git to one checkout, whatever folder it is started in. Git sets them for its hooks and aliases. */
const OF_ONE_CHECKOUT =
  /^GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|GRAFT_FILE|SHALLOW_FILE)$/
/** These change what git reads and prints. */
const MISLEADING = /^GIT_(NAMESPACE|CONFIG|EXTERNAL_DIFF|DIFF_OPTS|\w+_PATHSPECS|\w+_DATE|TRACE\w*)$/

/** Our environment, for a command in a worktree. What would lead its git to the user's checkout is undefined. */
export function worktreeEnv(): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).map(([name, value]) => [name, OF_ONE_CHECKOUT.test(name) ? undefined : value]),
  )
}

export interface GitOptions {
  cwd: string
  env?: Record<string, string>
  settings?: string[]
  /** A locked descriptor for every child to inherit, so that the lock lasts as long as the last of them. */
  lockFd?: number
  /** Where temporary indexes go. */
  scratchFolder?: string
  /** Fail where git would only warn that it may not read a file or a folder. */
  readsAll?: boolean
}

export interface GitExit {
  code: number | null
  /** One character for each byte, since a file's name need not be UTF-8. `decode` makes text of it. */
  stdout: string
  stderr: string
}

export class GitError extends Error {
  readonly stderr: string

  constructor(args: string[], { code, stderr }: Omit<GitExit, "stdout">) {
    const ending = code === null ? "it was killed" : `it exited with code ${code}`
    super(`git ${args[0]} failed: ${stderr.trim().slice(-2000) || ending}`)
    this.stderr = stderr.trim()
  }
}

/** The git program, in one folder. */
export class Git {
  readonly #options: GitOptions

  constructor(options: GitOptions) {
    this.#options = options
  }

  with(more: Partial<GitOptions>): Git {
    const { env, settings = [] } = this.#options
    return new Git({
      ...this.#options,
      ...more,
      env: { ...env, ...more.env },
      settings: [...settings, ...(more.settings ?? [])],
    })
  }

  /** Its output, less the last newline. Like the output, `input` has one character for each byte. */
  async run(args: string[], input?: string): Promise<string> {
    const exit = await this.exit(args, input)
    const skippedFiles = this.#options.readsAll && /^(?!.*unable to access).*Permission denied$/m.test(exit.stderr)
    if (exit.code !== 0 || skippedFiles) throw new GitError(args, exit)
    return chomp(exit.stdout)
  }

  /** For commands that say "no" by exit code 1. */
  async ask(args: string[]): Promise<string | undefined> {
    const exit = await this.exit(args)
    if (exit.code !== 0 && exit.code !== 1) throw new GitError(args, exit)
    return exit.code === 0 ? chomp(exit.stdout) : undefined
  }

  async exit(args: string[], input?: string): Promise<GitExit> {
    const { stdout, ended } = await this.#start(args, input)
    const [bytes, exit] = await Promise.all([buffer(stdout), ended])
    return { ...exit, stdout: bytes.toString("latin1") }
  }

  async *stream(args: string[]): AsyncIterable<Uint8Array> {
    const { stdout, ended } = await this.#start(args)
    // A reader that leaves early closes the pipe, which ends git.
    yield* stdout
    const exit = await ended
    if (exit.code !== 0) throw new GitError(args, exit)
  }

  /** Runs `use` with a git whose index is a temporary file, which does not exist yet. */
  async withIndex<T>(use: (git: Git, indexFile: string) => Promise<T>): Promise<T> {
    const folder = await mkdtemp(join(this.#options.scratchFolder ?? tmpdir(), "dag-index-"))
    const indexFile = join(folder, "index")
    try {
      return await use(this.with({ env: { GIT_INDEX_FILE: indexFile } }), indexFile)
    } finally {
      await rm(folder, { recursive: true, force: true })
    }
  }

  async #start(args: string[], input?: string): Promise<{ stdout: Readable; ended: Promise<Omit<GitExit, "stdout">> }> {
    const { cwd, env, settings = [], lockFd } = this.#options
    const inherited = Object.entries(worktreeEnv()).filter(([name]) => !MISLEADING.test(name))
    try {
      const child = spawn("git", [...[...SETTINGS, ...settings].flatMap((setting) => ["-c", setting]), ...args], {
        cwd,
        env: {
          ...Object.fromEntries(inherited),
          LC_ALL: "C",
          GIT_TERMINAL_PROMPT: "0",
          GIT_OPTIONAL_LOCKS: "0",
          ...env,
        },
        stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe", ...(lockFd === undefined ? [] : [lockFd])],
        // Away from the terminal, so that Ctrl-C does not cut a step short.
        detached: true,
      })
      if (child.pid === undefined) await once(child, "spawn")
      child.stdin?.on("error", () => {}).end(Buffer.from(input!, "latin1"))
      const ended = Promise.all([once(child, "exit"), text(child.stderr!)])
      return { stdout: child.stdout!, ended: ended.then(([[code], stderr]) => ({ code, stderr })) }
    } catch (error) {
      if (!existsSync(cwd)) throw new Error(`The folder ${cwd} does not exist.`, { cause: error })
      const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT"
      const reason = isMissing ? "it is not on PATH. Install git, or add it to PATH" : messageOf(error)
      throw new Error(`Cannot start git: ${reason}.`, { cause: error })
    }
  }
}

export function decode(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString()
}

export function encode(text: string): string {
  return Buffer.from(text).toString("latin1")
}

/** The records of output that was asked for with `-z`. */
export function records(output: string): string[] {
  return output.split("\0").slice(0, -1)
}

export function joinRecords(list: string[]): string {
  return list.map((record) => `${record}\0`).join("")
}

/** Like `Promise.all`, but a failure leaves no git running behind it. */
export async function together<T extends unknown[]>(...steps: { [K in keyof T]: Promise<T[K]> }): Promise<T> {
  await Promise.allSettled(steps)
  return Promise.all(steps) as Promise<T>
}

function chomp(output: string): string {
  return output.endsWith("\n") ? output.slice(0, -1) : output
}
