import type { Activity, Engine, Snapshot } from "@omo-dag/engine"
import { repeat } from "../background.ts"
import type { Conversation } from "../conversation.ts"
import { UNSETTLED, watchRuns } from "../watch-runs.ts"
import { lookOf } from "./look.ts"
import { widgetLines } from "./widget.ts"

const KEY = "omo-dag"
const REDRAW_MS = 250
const RECHECK_MS = 5000

/** Shows the unsettled runs above the editor. */
export function attachWidget(conversation: Conversation, engine: Engine): void {
  const { ctx, feed, signal } = conversation
  if (!ctx.hasUI) return
  const { ui } = ctx
  const activities = new Map<string, Activity>()
  let runs: Snapshot[] = []
  let drawn = ""

  function draw(lines = widgetLines(lookOf(ctx), runs, activities)): void {
    if (lines.join("\n") === drawn) return
    drawn = lines.join("\n")
    ui.setWidget(KEY, lines.length > 0 ? lines : undefined)
  }

  feed.on("activity", (activity) => activities.set(activity.taskId, activity))
  watchRuns(conversation, engine, {
    statuses: UNSETTLED,
    limit: Infinity,
    delayMs: REDRAW_MS,
    recheckMs: RECHECK_MS,
    onRead(unsettled) {
      runs = unsettled
      if (runs.length === 0) activities.clear()
      draw()
    },
  })
  repeat(conversation, REDRAW_MS, () => draw())
  signal.addEventListener("abort", () => draw([]))
}
