// A first-in, first-out readers-writer lock across runs and processes. Each run has at most one ticket: a file named
// `workspace-<hash>.<number>.<hold>.<waiting or granted>.<run id>`, on which its owner holds a kernel lock.
import { createHash } from "node:crypto"
import { existsSync, rmSync } from "node:fs"
import type { Hold, RunId, WorkspaceLock } from "@omo-dag/core"
import { awaitLock, holderOf, type Lock, tryClaimLock } from "./lock.ts"
import type { StateFolder } from "./state-folder.ts"

const POLL_MS = 100
const MUTEX_RETRY_MS = 2

interface Ticket {
  number: number
  hold: Hold
  isGranted: boolean
  runId: RunId
}

interface OwnTicket extends Ticket {
  /** Absent if the state folder has vanished, which leaves nobody to exclude. */
  lock?: Lock
  /** Whether the run has had its chance to start work under it. */
  wasOffered?: boolean
}

export interface RunWorkspaceLock extends WorkspaceLock {
  /** With work in flight, the run's ticket lasts as long as its keeper. */
  close(): void
}

/** `onChange` says when to ask again. It is never called from within `update`. */
export function workspaceLock(
  folder: StateFolder,
  { workspace, runId }: { workspace: string; runId: RunId },
  onChange: () => void,
): RunWorkspaceLock {
  return new TicketLock(folder, workspace, runId, onChange)
}

/** Waits until the gits of the run's earlier owners have gone. Children that inherit its `fd` hold it past a kill. */
export function awaitGitLock(folder: StateFolder, runId: RunId): Promise<Lock> {
  return awaitLock(folder.lock(runId, "git"))
}

class TicketLock implements RunWorkspaceLock {
  readonly #folder: StateFolder
  readonly #prefix: string
  readonly #runId: RunId
  readonly #onChange: () => void
  #inUse?: Hold
  #wanted?: Hold
  #ticket?: OwnTicket
  /** A ticket that ours waits for or, once ours is granted and shared, one to which it must give way. */
  #rival?: Ticket
  /** Whether the files lag behind what the run has said. At first they may hold an earlier owner's ticket. */
  #isBehind = true
  /** Whether a look for rivals was put off until the run next has something to decide. */
  #owesLook = false
  #isClosed = false
  #timer?: NodeJS.Timeout

  constructor(folder: StateFolder, workspace: string, runId: RunId, onChange: () => void) {
    this.#folder = folder
    this.#prefix = `workspace-${createHash("sha256").update(workspace).digest("hex").slice(0, 16)}`
    this.#runId = runId
    this.#onChange = onChange
  }

  update(inUse: Hold | undefined, wanted: Hold | undefined): boolean {
    if (this.#isClosed) return false
    const hasFinishedAlone = this.#inUse === "alone" && !inUse
    this.#inUse = inUse
    this.#wanted = wanted
    if (this.#owesLook && !this.#isUnchanged()) this.#settle()
    else if (this.#owesLook) this.#timer?.refresh()
    this.#owesLook = false
    if (hasFinishedAlone || this.#mustGiveWay()) this.#giveUp()
    const isAsNeeded = this.#ticket?.hold === (inUse ?? wanted) && (!inUse || this.#ticket!.isGranted)
    if (!isAsNeeded || (this.#isBehind && !this.#timer)) this.#settle()
    if (!this.#mayStart()) return false
    return (this.#ticket!.wasOffered = true)
  }

  close(): void {
    this.#isClosed = true
    clearTimeout(this.#timer)
    if (this.#inUse) this.#ticket?.lock?.abandon()
    else this.#giveUp()
  }

  #mayStart(): boolean {
    const ticket = this.#ticket
    if (!ticket?.isGranted || ticket.hold !== this.#wanted) return false
    if (this.#inUse && (this.#inUse === "alone" || ticket.hold === "alone")) return false
    return !this.#rival || !(ticket.wasOffered || this.#inUse)
  }

  #mustGiveWay(): boolean {
    return this.#rival !== undefined && !this.#inUse && this.#ticket?.wasOffered === true
  }

  #giveUp(): void {
    const lock = this.#ticket?.lock
    this.#ticket = undefined
    this.#rival = undefined
    this.#isBehind = true
    this.#stopTimer()
    try {
      lock?.release()
    } catch {
      // The kernel lock has gone all the same, and the file goes at the next look.
    }
  }

  #stopTimer(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
  }

  /** Spares most polls the mutex: the same rival is still there, or there is still none. */
  #isUnchanged(): boolean {
    if (this.#isBehind || this.#mustGiveWay()) return false
    try {
      return this.#rival ? this.#isAlive(this.#rival) : this.#readTickets().every(({ hold }) => hold === "shared")
    } catch {
      return false
    }
  }

  readonly #poll = (): void => {
    // Work in flight gives way to nobody, and an owner whose agents are at work should sleep.
    if (this.#inUse && !this.#rival && !this.#isBehind) return void (this.#owesLook = true)
    if (this.#isUnchanged()) return void this.#timer?.refresh()
    const couldStart = this.#mayStart()
    if (this.#mustGiveWay()) this.#giveUp()
    this.#settle()
    if (!couldStart && this.#mayStart()) this.#onChange()
  }

  /** Brings the run's ticket in line with its needs and with the queue, and plans the next look. */
  #settle(): void {
    let retryMs = POLL_MS
    this.#isBehind = true
    try {
      using mutex = tryClaimLock(this.#folder.path("locks", this.#prefix))
      if (mutex) this.#takeTurn()
      else retryMs = MUTEX_RETRY_MS
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") this.#goAlone()
    }
    this.#stopTimer()
    if (this.#isBehind || this.#rival) this.#timer = setTimeout(this.#poll, retryMs)
    else if (this.#ticket?.hold === "shared") this.#timer = setTimeout(this.#poll, POLL_MS).unref()
  }

  #goAlone(): void {
    const hold = this.#inUse ?? this.#wanted
    this.#giveUp()
    this.#ticket = hold && { number: 0, hold, isGranted: true, runId: this.#runId }
    this.#isBehind = false
  }

  #takeTurn(): void {
    const hold = this.#inUse ?? this.#wanted
    if (this.#ticket && this.#ticket.hold !== hold) this.#giveUp()
    const current = this.#ticket
    const tickets = this.#readTickets()
    const others = tickets.filter((ticket) => ticket.runId !== this.#runId && this.#isAlive(ticket))
    let next: OwnTicket | undefined
    if (hold) {
      const rivals = others.filter((ticket) => hold === "alone" || ticket.hold === "alone")
      const number = current?.number ?? 1 + Math.max(0, ...others.map((ticket) => ticket.number))
      const ahead = rivals.find((rival) => rival.isGranted || rival.number < number)
      const isGranted = !ahead || this.#inUse !== undefined || current?.isGranted === true
      next = { ...current, number, hold, isGranted, runId: this.#runId }
      if (this.#inUse) next.wasOffered = true
      if (current?.isGranted !== isGranted || !current.lock?.isInPlace()) {
        next.lock = tryClaimLock(this.#pathOf(next))
        if (!next.lock) return
        this.#giveUp()
      }
      if (!isGranted) this.#rival = ahead
      else this.#rival = hold === "shared" ? rivals[0] : undefined
    }
    this.#ticket = next
    const kept = new Set([...others, ...(next ? [next] : [])].map((ticket) => this.#pathOf(ticket)))
    for (const path of tickets.map((ticket) => this.#pathOf(ticket))) if (!kept.has(path)) rmSync(path, { force: true })
    this.#isBehind = false
  }

  /** Attempts outlive their owner, so a granted ticket does too, for as long as the keeper runs. */
  #isAlive(ticket: Ticket): boolean {
    const path = this.#pathOf(ticket)
    if (holderOf(path)) return true
    return ticket.isGranted && existsSync(path) && holderOf(this.#folder.lock(ticket.runId, "keeper")) !== undefined
  }

  #readTickets(): Ticket[] {
    return this.#folder.names("locks").flatMap((name) => {
      const [prefix, number, hold, state, runId] = name.split(".")
      if (prefix !== this.#prefix || !runId) return []
      return { number: Number(number), hold: hold as Hold, isGranted: state === "granted", runId: runId as RunId }
    })
  }

  #pathOf({ number, hold, isGranted, runId }: Ticket): string {
    return this.#folder.path("locks", [this.#prefix, number, hold, isGranted ? "granted" : "waiting", runId].join("."))
  }
}
