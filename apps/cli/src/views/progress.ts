import { setTimeout as sleep } from "node:timers/promises"
import { type Activity, type Engine, type RunHandle, type RunResult, type Snapshot, statsOf } from "@omo-dag/engine"
import { limitWait, tally } from "@omo-dag/engine/text"
import { describeNews } from "./events.ts"
import { fit, mark, oneLine, paint, since, spending, table } from "./text.ts"

const REDRAW_MS = 250
const RESUBSCRIBE_MS = 25
const BAR_WIDTH = 20

/** A run's progress: a line for each piece of news and, in a terminal, a live panel of what is running below them. */
export class Progress {
  readonly #out: NodeJS.WriteStream
  readonly #isLive: boolean
  readonly #activities = new Map<string, string>()
  #snapshot?: Snapshot
  #isStale = true
  #panelHeight = 0

  constructor(out: NodeJS.WriteStream) {
    this.#out = out
    this.#isLive = out.isTTY && process.env.TERM !== "dumb"
  }

  note({ taskId, activity }: Activity): void {
    if (this.#isLive) this.#activities.set(taskId, activity)
  }

  /** Prints lines that stay, and draws the panel again below them. */
  say(lines: string[]): void {
    const panel = this.#snapshot ? this.#panel(this.#snapshot) : []
    const erase = this.#panelHeight > 0 ? `\r\u001B[${this.#panelHeight}A\u001B[J` : ""
    this.#panelHeight = panel.length
    this.#out.write(erase + [...lines, ...panel].map((line) => `${line}\n`).join(""))
  }

  async follow(engine: Engine, run: RunHandle): Promise<RunResult> {
    if (run.found === "settled") return run.done()
    let isOver = false
    const done = run.done().finally(() => (isOver = true))
    // If the run cannot be read, its result says why.
    const shown = [
      this.#tellNews(engine, run, () => isOver),
      ...(this.#isLive ? [this.#keepPanel(engine, run, () => isOver)] : []),
    ]
    await Promise.allSettled(shown)
    this.#snapshot = undefined
    this.say([])
    return done
  }

  async #tellNews(engine: Engine, { runId, reused, snapshot }: RunHandle, isOver: () => boolean): Promise<void> {
    let sinceSeq = reused ? snapshot.lastSeq : 0
    // A subscription ends with the run's owner, and this process may be about to take over from that one.
    for (let isLast = false; !isLast;) {
      isLast = isOver()
      for await (const event of await engine.subscribe({ runId, sinceSeq, ring: Infinity })) {
        sinceSeq = event.seq
        this.#isStale = true
        const isInPanel = this.#isLive && event.type === "dag.node.transitioned" && event.to === "running"
        const news = isInPanel ? undefined : describeNews(event)
        if (news) this.say([this.#isLive ? news : `${new Date(event.at).toTimeString().slice(0, 8)} ${news}`])
        if ("counts" in event && event.seq >= snapshot.lastSeq) isLast = true
      }
      if (!isLast && !isOver()) await sleep(RESUBSCRIBE_MS)
    }
  }

  async #keepPanel(engine: Engine, { runId }: RunHandle, isOver: () => boolean): Promise<void> {
    for (let nextMs = 0; !isOver(); await sleep(RESUBSCRIBE_MS)) {
      const startMs = performance.now()
      if (startMs < nextMs) continue
      if (this.#isStale) {
        this.#isStale = false
        this.#snapshot = await engine.snapshot({ runId })
      }
      this.say([])
      // A snapshot of a huge run is slow, and must not take the owner's time.
      nextMs = startMs + Math.max(REDRAW_MS, 10 * (performance.now() - startMs))
    }
  }

  #panel(snapshot: Snapshot): string[] {
    const { counts, nodes, createdAt, limits = [] } = snapshot
    const { columns, rows } = this.#out
    const room = Math.max(1, (rows || 24) - 3 - limits.length)
    const running = nodes.filter(({ state }) => state === "running")
    const lines = running
      .slice(0, room)
      .map(({ id, startedAt, taskId, label, phase }) => [
        `${mark("running")} ${fit(oneLine(id), 30)}`,
        since(startedAt!),
        paint("dim", oneLine(phase === "working" ? (this.#activities.get(taskId!) ?? label ?? "") : phase!)),
      ])
    const filled = Math.floor((BAR_WIDTH * counts.completed) / counts.total)
    const bar = paint("green", "━".repeat(filled)) + paint("dim", "─".repeat(BAR_WIDTH - filled))
    const summary = `${bar} ${[tally(counts), since(createdAt), ...spending(statsOf(nodes))].join(" · ")}`
    const waits = limits.map((wait) => `${mark("blocked")} ${limitWait(wait)}`)
    return [...table(lines), ...waits, summary].map((line) => fit(line, (columns || 80) - 1))
  }
}
