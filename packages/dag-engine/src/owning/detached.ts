import { spawn } from "node:child_process"
import { dirname, extname, join } from "node:path"
import type { Writable } from "node:stream"
import { json } from "node:stream/consumers"
import { fileURLToPath } from "node:url"
import { lineSplitter, Refusal, type RefusalJson } from "@omo-dag/core"

/** How a process of ours answers another. No reply and no error means "not I; ask again". */
export interface Answer {
  reply?: object
  error?: RefusalJson
}

interface Errand<Request> {
  request: Request
  env: NodeJS.ProcessEnv
}

export async function answerOf(work: Promise<object | undefined>): Promise<Answer> {
  try {
    return { reply: await work }
  } catch (error) {
    return { error: Refusal.from(error).toJSON() }
  }
}

export function replyOf({ reply, error }: Answer): object | undefined {
  if (error) throw Refusal.fromJSON(error)
  return reply
}

/**
 * Starts one of our entry points in a session of its own, hands it a request and waits for its answer. A shell
 * starts it and exits, so that it is nobody's child, and outlives even a kill of the caller's whole process tree.
 */
export function spawnDetached(entry: "keeper-main" | "owner-main", request: object): Promise<object | undefined> {
  // In the source this file lies one folder below the entry points; the bundle is flat.
  const here = fileURLToPath(import.meta.url)
  const script = join(dirname(here), extname(here) === ".ts" ? `../${entry}.ts` : `${entry}.js`)
  // With the mark of the attempt that we may be part of, it would be stopped along with that attempt.
  const { DAG_TASK_ID: _mark, ...env } = process.env
  // Not in the project: Bun would load its .env and bunfig.toml. Not on stdin: that closes when the shell exits.
  const shell = spawn("/bin/sh", ["-c", '"$@" <&3 3<&- &', "sh", process.execPath, script], {
    cwd: "/",
    // If this program is a compiled Bun binary, that makes it run the script and not itself.
    env: { ...env, BUN_BE_BUN: "1" },
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  })
  return new Promise<Answer>((resolve, reject) => {
    let complaints = ""
    const errand: Errand<object> = { request, env }
    shell.on("error", reject)
    ;(shell.stdio[3] as Writable).on("error", () => {}).end(JSON.stringify(errand))
    shell.stderr!.setEncoding("utf8").on("data", (text: string) => (complaints += text))
    shell.stdout!.setEncoding("utf8").on(
      "data",
      lineSplitter((line) => {
        if (line.startsWith("{")) resolve(JSON.parse(line) as Answer)
      }),
    )
    // One that dies without a word was killed, and another may be started. One that complains would do so again.
    shell.on("close", () => {
      if (complaints === "") resolve({})
      else reject(new Refusal("internal_error", `The process ${script} could not start: ${complaints.trim()}`))
    })
  })
    .finally(() => shell.stdio.forEach((stream) => stream?.destroy()))
    .then(replyOf)
}

/** The other end of `spawnDetached`. `serve` answers once, and the process ends when it resolves. */
export async function runDetached<Request>(
  serve: (request: Request, answer: (answer: Answer) => void) => Promise<void>,
): Promise<never> {
  // Whoever started us may be gone, and is in any case not listening for long.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {})
  let flushed: Promise<unknown> | undefined
  const answer = (value: Answer): void => {
    flushed ??= new Promise((resolve) => process.stdout.write(`${JSON.stringify(value)}\n`, resolve))
  }
  try {
    const { request, env } = (await json(process.stdin)) as Errand<Request>
    delete process.env.BUN_BE_BUN
    // The shell has dropped the names that it does not like, and changed PWD.
    Object.assign(process.env, env)
    await serve(request, answer)
  } catch (error) {
    answer({ error: Refusal.from(error).toJSON() })
  }
  await flushed
  process.exit()
}
