import { widthOf } from "@omo-dag/engine/text"

const CSI = "\u001B["
/** A terminal that knows synchronized output shows a frame whole. In others, a line is overwritten and never blank. */
const BEGIN_FRAME = `${CSI}?2026h${CSI}?25l`
const END_FRAME = `${CSI}J${CSI}?25h${CSI}?2026l`
/** If the terminal takes a character to be wider than we do, the line still takes one row. */
const [NO_WRAP, WRAP] = [`${CSI}?7l`, `${CSI}?7h`]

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

  /** The last column and the cursor's row are left free. */
  get room(): { columns: number; rows: number } {
    return { columns: this.#columns - 1, rows: (this.#out.rows || 24) - 1 }
  }

  draw(staying: string[], panel: string[]): void {
    if (staying.length === 0 && panel.join("\n") === this.#panel.join("\n")) return
    // A terminal that was made narrower has rewrapped the last frame.
    const height = this.#panel.reduce((rows, line) => rows + (Math.ceil(widthOf(line) / this.#columns) || 1), 0)
    const top = `\r${height > 0 ? `${CSI}${height}A` : ""}${panel.length === 0 ? `${CSI}J` : ""}`
    const over = (lines: string[]): string => lines.map((line) => `${line}${CSI}K\n`).join("")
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
