import { rowsOf } from "@omo-dag/engine/text"

const CSI = "\u001B["
/** Whole: tmux keeps the length of a line of which only the end is erased, and would rewrap that. */
const ERASE_LINE = `${CSI}2K`
/** From the second column: tmux copies a screen that is erased from its corner into the scrollback. */
const ERASE_BELOW = `${ERASE_LINE}${CSI}1C${CSI}J\r`
/** A terminal that knows synchronized output shows a frame whole. Others are spared a flicker by going line by line. */
const BEGIN_FRAME = `${CSI}?2026h${CSI}?25l`
const END_FRAME = `${ERASE_BELOW}${CSI}?25h${CSI}?2026l`
/** If the terminal takes a character to be wider than we do, the line still takes one row. */
const [NO_WRAP, WRAP] = [`${CSI}?7l`, `${CSI}?7h`]
/** In a window of up to this many rows, the panel may take them all. */
const SMALL_WINDOW_ROWS = 16

/**
 * A panel that is redrawn below the lines that stay. Every mode that a frame sets is reset in the same write, and the
 * cursor rests below the panel, so there is nothing to restore however the process ends.
 */
export class Screen {
  readonly #out: NodeJS.WriteStream
  #panel: string[] = []

  constructor(out: NodeJS.WriteStream) {
    this.#out = out
  }

  /**
   * The last column and the cursor's row are left free. So is half of the window, since what a smaller one pushes into
   * the scrollback can never be erased.
   */
  get room(): { columns: number; rows: number } {
    const rows = this.#out.rows || 24
    return { columns: this.#columns - 1, rows: Math.min(rows, Math.max(SMALL_WINDOW_ROWS, Math.floor(rows / 2))) - 1 }
  }

  draw(staying: string[], panel: string[]): void {
    if (staying.length === 0 && panel.join("\n") === this.#panel.join("\n")) return
    // A terminal that was made narrower has rewrapped the last frame.
    const height = this.#panel.reduce((rows, line) => rows + rowsOf(line, this.#columns), 0)
    const top = `\r${height > 0 ? `${CSI}${height}A` : ""}${panel.length === 0 ? ERASE_BELOW : ""}`
    const over = (lines: string[]): string => lines.map((line) => `${ERASE_LINE}${line}${CSI}K\n`).join("")
    this.#panel = panel
    this.#out.write(BEGIN_FRAME + top + over(staying) + NO_WRAP + over(panel) + WRAP + END_FRAME)
  }

  /** Leaves the last frame where it is, since something else has written below it. */
  abandon(): void {
    this.#panel = []
  }

  get #columns(): number {
    return this.#out.columns || 80
  }
}
