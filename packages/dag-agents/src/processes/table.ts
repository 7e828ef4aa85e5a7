import { execFileSync } from "node:child_process"
import { readdirSync, readFileSync } from "node:fs"

/** Every attempt's processes inherit this variable, wherever they go in the process tree. */
export const MARKER = "DAG_TASK_ID"

export interface ProcessRow {
  pid: number
  parent: number
  group: number
  /** With the pid, this names one process for ever: across reuse of the pid, and across reboots. */
  started: string
  zombie: boolean
  marker?: string
}

export interface ProcessTable {
  all(): ProcessRow[]
  startOf(pid: number): string | undefined
}

let bootId: string | undefined

const procTable: ProcessTable = {
  all: () =>
    readdirSync("/proc").flatMap((name) => {
      const row = /^\d+$/.test(name) && statOf(Number(name))
      if (!row) return []
      return { ...row, marker: new RegExp(`(?:^|\0)${MARKER}=([^\0]*)`).exec(readProc(`${name}/environ`))?.[1] }
    }),
  startOf: (pid) => statOf(pid)?.started,
}

function statOf(pid: number): ProcessRow | undefined {
  const stat = readProc(`${pid}/stat`)
  if (!stat) return undefined
  // The fields of proc_pid_stat(5) from the third on. The second, the name, may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ")
  bootId ??= readProc("sys/kernel/random/boot_id").trim()
  return {
    pid,
    parent: Number(fields[1]),
    group: Number(fields[2]),
    started: `${bootId}/${fields[19]}`,
    zombie: fields[0] === "Z" || fields[0] === "X",
  }
}

/** Empty if the process has gone or is another user's. */
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "latin1")
  } catch (error) {
    if (["ENOENT", "ESRCH", "EACCES", "EPERM"].includes((error as NodeJS.ErrnoException).code!)) return ""
    throw error
  }
}

export const psTable: ProcessTable = {
  all() {
    // `-E` appends the environment to the arguments. Only what it appends may hold the marker.
    const argumentsOf = new Map(parsePs(ps("-A")).map(({ row, command }) => [row.pid, command]))
    return parsePs(ps("-AE")).map(({ row, command }) => {
      const environment = command.slice(argumentsOf.get(row.pid)?.length ?? command.length)
      return { ...row, marker: new RegExp(` ${MARKER}=(\\S*)`).exec(environment)?.[1] }
    })
  },
  startOf: (pid) => parsePs(ps(`-p${pid},${process.pid}`)).find(({ row }) => row.pid === pid)?.row.started,
}

function ps(selection: string): string {
  const args = [selection, "-ww", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="]
  return execFileSync("/bin/ps", args, { encoding: "utf8", env: { LC_ALL: "C", TZ: "UTC" }, maxBuffer: 2 ** 28 })
}

function parsePs(text: string): { row: ProcessRow; command: string }[] {
  const lines = text.matchAll(/^ *(\d+) +(\d+) +(\d+) +(\S+) +(\w+ \w+ +\d+ [\d:]+ \d+) *(.*)$/gm)
  return Array.from(lines, ([, pid, parent, group, state, started, command]) => ({
    row: {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      started: started!,
      zombie: state![0] === "Z",
    },
    command: command!,
  }))
}

export const processTable: ProcessTable = process.platform === "linux" ? procTable : psTable
