import { setTimeout as sleep } from "node:timers/promises"
import type { Engine, RunHandle, RunResult, RunView } from "@omo-dag/engine"
import { timeOfDay } from "@omo-dag/engine/text"
import { describeNews, digestNews, type News } from "./events.ts"
import { isRemote } from "./needs.ts"
import { panelLines } from "./panel.ts"
import { Screen } from "./screen.ts"
import { fit, isScreen } from "./text.ts"

const FRAME_MS = 100
/** With nothing new to show, a frame only moves the clocks. */
const TICK_MS = 1000
const RESUBSCRIBE_MS = 25
/** A frame that is drawn while a window is dragged would be rewrapped in ways that we are told of too late. */
const SETTLE_MS = 300
/** A view costs its owner in proportion to the run's size. */
const REST_MS_PER_NODE = 0.05
const PLAIN = { lookMs: 5000, quietMs: 300_000, columns: 160, rows: 20 }

type Followed = Pick<RunHandle, "runId" | "found" | "snapshot" | "done">

/** A run's progress: a line for each piece of news and, in a terminal, a live panel below them. */
export class Progress {
  readonly #out: NodeJS.WriteStream
  readonly #screen?: Screen
  #view?: RunView
  #news: News[] = []
  #nextFrame?: NodeJS.Timeout
  #saidMs = performance.now()
  /** Set while the window is being resized. */
  #settling?: NodeJS.Timeout

  constructor(out: NodeJS.WriteStream) {
    this.#out = out
    if (isScreen(out)) this.#screen = new Screen(out)
  }

  /** Prints lines that stay. */
  say(lines: string[]): void {
    this.#saidMs = performance.now()
    if (this.#screen) this.#draw(this.#screen, lines)
    else this.#out.write(lines.map((line) => `${line}\n`).join(""))
  }

  async follow(engine: Engine, run: Followed): Promise<RunResult> {
    if (run.found === "settled") return run.done()
    const over = new AbortController()
    const done = run.done().finally(() => over.abort())
    const { signal } = over
    // If the run cannot be read, its result says why.
    await Promise.allSettled([
      done,
      this.#tellNews(engine, run, signal),
      this.#screen ? this.#keepPanel(engine, run, signal) : this.#tellStanding(engine, run, signal),
    ])
    this.#view = undefined
    if (this.#screen) this.say([""])
    return done
  }

  async #tellNews(engine: Engine, { runId, found, snapshot }: Followed, over: AbortSignal): Promise<void> {
    let sinceSeq = found === "nothing" ? 0 : snapshot.lastSeq
    // A subscription ends with the run's owner, and this process may be about to take over from that one.
    for (let isLast = false; !isLast;) {
      isLast = over.aborted
      for await (const event of await engine.subscribe({ runId, sinceSeq, ring: Infinity })) {
        sinceSeq = event.seq
        if (this.#screen) {
          this.#news.push(event)
          this.#drawSoon(this.#screen)
        } else {
          const news = describeNews(event)
          if (news) this.say([`${timeOfDay(event.at)} ${news}`])
        }
        if ("counts" in event && event.seq >= snapshot.lastSeq) isLast = true
      }
      if (!isLast && !over.aborted) await sleep(RESUBSCRIBE_MS)
    }
  }

  async #keepPanel(engine: Engine, { runId }: Followed, over: AbortSignal): Promise<void> {
    const screen = this.#screen!
    const onSettled = (): void => {
      this.#settling = undefined
      this.#drawSoon(screen)
    }
    const onResize = (): void => {
      screen.draw([], [])
      clearTimeout(this.#settling)
      this.#settling = setTimeout(onSettled, SETTLE_MS)
    }
    const onContinue = (): void => screen.abandon()
    const ticks = setInterval(() => this.#drawSoon(screen), TICK_MS)
    this.#out.on("resize", onResize)
    process.on("SIGCONT", onContinue)
    over.addEventListener("abort", () => {
      clearInterval(ticks)
      clearTimeout(this.#settling)
      this.#out.off("resize", onResize)
      process.off("SIGCONT", onContinue)
    })
    for await (const view of paced(engine, runId, FRAME_MS / 2, over)) {
      this.#view = view
      this.#drawSoon(screen)
    }
  }

  /** In a log, how the run stands is told on joining or resuming it, after a long quiet, and when Temporal needs a person. */
  async #tellStanding(engine: Engine, { runId, found }: Followed, over: AbortSignal): Promise<void> {
    const room = { columns: (this.#out.columns || PLAIN.columns) - "00:00:00 ".length, rows: PLAIN.rows }
    let isDue = found !== "nothing"
    let missing = ""
    if (!isDue) await sleep(PLAIN.lookMs, undefined, { signal: over })
    for await (const view of paced(engine, runId, PLAIN.lookMs, over)) {
      const before = missing
      missing = view.needs.flatMap((need) => (isRemote(need) ? need.command : [])).join()
      isDue ||= (missing !== "" && missing !== before) || performance.now() - this.#saidMs >= PLAIN.quietMs
      if (isDue) this.say(panelLines(view, room).map((line) => `${timeOfDay(view.at)} ${line}`))
      isDue = false
    }
  }

  /** What comes within one frame's time shares that frame. */
  #drawSoon(screen: Screen): void {
    this.#nextFrame ??= setTimeout(() => this.#draw(screen, []), FRAME_MS)
  }

  #draw(screen: Screen, lines: string[]): void {
    clearTimeout(this.#nextFrame)
    this.#nextFrame = undefined
    const { columns, rows } = screen.room
    const news = digestNews(this.#news.splice(0)).map((line) => fit(line, columns))
    const view = this.#settling ? undefined : this.#view
    const hint = view?.snapshot.leaseHolderPid === process.pid ? "Ctrl-C pauses the run." : "Ctrl-C leaves it running."
    // The blank line is also all that a press of Enter leaves behind.
    screen.draw([...news, ...lines], view ? ["", ...panelLines(view, { columns, rows: rows - 1 }, hint)] : [])
  }
}

async function* paced(engine: Engine, runId: string, leastMs: number, signal: AbortSignal): AsyncGenerator<RunView> {
  for await (const view of await engine.watch({ runId, signal })) {
    yield view
    await sleep(Math.max(leastMs, view.snapshot.counts.total * REST_MS_PER_NODE), undefined, { signal })
  }
}
