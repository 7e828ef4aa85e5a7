import { type ChildProcess, spawn } from "node:child_process"
import { once } from "node:events"
import { closeSync, existsSync, statSync } from "node:fs"
import { resolve } from "node:path"
import type { Writable } from "node:stream"
import { setImmediate as nextTurn } from "node:timers/promises"
import { type Command, messageOf } from "@omo-dag/core"
import { type OnChunk, openText, type Pipe, readPipe, type Reading, readStream, takePipe } from "./pipes.ts"
import { MARKER, processTable } from "./table.ts"
import { type Group, signal, stopTree } from "./tree.ts"

export interface ChildOptions extends Command {
  cwd: string
  env: Record<string, string | undefined>
  /** Marks the child and all that it starts. */
  marker: string
  /** The whole of stdin. Without it, stdin stays open for a dialogue. */
  input?: string
  onStdout: OnChunk
  onStderr: OnChunk
  onSpawn?: (group: Group) => void
}

export type Exit = { started: boolean; succeeded: boolean; code: number | null; description: string }

export interface Child {
  stdin: Writable | null
  /** Resolves once its output has been read and its group is gone; unless it succeeded, its whole tree. */
  ended: Promise<Exit>
  /** Stops the whole tree, even after the child has ended. Never rejects. */
  stop(): Promise<void>
}

/** How long a process that has left the group may keep the streams open. */
const DRAIN_MS = 100
/** Each turn of the event loop reads a pipe's worth, so these take in the rest even if a busy machine used up that time. */
const DRAIN_TURNS = 8

/** Runs a program in a process group of its own, with no shell. */
export function spawnChild(options: ChildOptions): Child {
  const { child, readings } = open(options)
  const { pid, stdin } = child
  if (pid !== undefined) options.onSpawn?.({ id: pid, started: processTable.startOf(pid) })
  // A child that does not read is judged by its exit.
  stdin?.on("error", () => {})
  if (options.input !== undefined) stdin?.end(options.input)
  const read = Promise.all(readings.map((reading) => reading.done))

  let stopping: Promise<void> | undefined
  let groupIsOurs = pid !== undefined
  function stop(): Promise<void> {
    stopping ??= stopTree({ ownGroup: groupIsOurs ? pid : undefined, marked: (marker) => marker === options.marker })
    // If the processes cannot be listed, the group is all that we know.
    return stopping.catch(() => void (groupIsOurs && signal(-pid!, "SIGKILL")))
  }
  read.catch(stop)

  async function supervise(): Promise<Exit> {
    try {
      const [code, signalName] = (await once(child, "exit")) as [number | null, string | null]
      groupIsOurs = signal(-pid!, 0)
      if (code !== 0) void stop()
      else if (groupIsOurs && !stopping) await stopTree({ ownGroup: pid })
      await stopping
      groupIsOurs = false
      await drain(read)
      await stopping
      const description = code === null ? `was killed by ${signalName}` : `exited with code ${code}`
      return { started: true, succeeded: code === 0, code, description }
    } catch (error) {
      if (pid !== undefined) throw error
      return { started: false, succeeded: false, code: null, description: whyNotStarted(options, error) }
    } finally {
      stdin?.destroy()
      for (const reading of readings) reading.close()
    }
  }

  return { stdin, ended: supervise(), stop }
}

function open(options: ChildOptions): { child: ChildProcess; readings: Reading[] } {
  const { command, args, cwd, input, onStdout, onStderr } = options
  const env = { ...options.env, PWD: cwd, [MARKER]: options.marker }
  const pipes: Pipe[] = []
  let stdin: number | "pipe" | "ignore" = input === "" ? "ignore" : "pipe"
  try {
    if (input !== undefined && process.platform === "linux") {
      if (input) stdin = openText(input)
      while (pipes.length < 2) pipes.push(takePipe())
    }
    const [out, err] = pipes
    const stdio = [stdin, out?.writeFd ?? "pipe", err?.writeFd ?? "pipe"] as const
    const child = spawn(command, args, { cwd, env, stdio: [...stdio], detached: true })
    if (out && err) return { child, readings: [readPipe(out.readFd, onStdout), readPipe(err.readFd, onStderr)] }
    const { stdout, stderr } = child
    return { child, readings: stdout && stderr ? [readStream(stdout, onStdout), readStream(stderr, onStderr)] : [] }
  } catch (error) {
    for (const { readFd } of pipes) closeSync(readFd)
    throw new Error(whyNotStarted(options, error), { cause: error })
  } finally {
    for (const { writeFd } of pipes) closeSync(writeFd)
    if (typeof stdin === "number") closeSync(stdin)
  }
}

async function drain(read: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const patience = new Promise((done) => (timer = setTimeout(done, DRAIN_MS))).then(async () => {
    for (let turn = 0; turn < DRAIN_TURNS; turn++) await nextTurn()
  })
  await Promise.race([read, patience]).finally(() => clearTimeout(timer))
}

/** The system reports a missing folder and a missing program alike. */
function whyNotStarted({ command, cwd }: ChildOptions, error: unknown): string {
  const { code, syscall = "spawn" } = error as NodeJS.ErrnoException
  const cannot = `cannot start ${JSON.stringify(command)}`
  if (!isFolder(cwd)) return `${cannot}: the working folder ${cwd} does not exist`
  const isOwnFault = syscall.includes("spawn") && !syscall.includes("mkfifo")
  if (isOwnFault && code === "ENOENT") {
    if (!command.includes("/")) return `${cannot}: not found on PATH`
    return `${cannot}: ${existsSync(resolve(cwd, command)) ? "its interpreter was not found" : "not found"}`
  }
  if (isOwnFault && code === "EACCES") return `${cannot}: not executable`
  return `${cannot}: ${messageOf(error)}`
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory()
  } catch {
    return false
  }
}
