import type { ComponentChildren, JSX } from "preact"
import { useLayoutEffect, useRef, useState } from "preact/hooks"

const ROW_PX = 30
/** Rows are drawn in pages, with one to spare on each side. */
const PAGE_ROWS = 60

interface Props<Item> {
  name: string
  label: string
  items: Item[]
  /** The index of an item to bring into view. */
  sought?: number
  header: ComponentChildren
  row: (item: Item) => JSX.Element
  backdrop?: ComponentChildren
  /** As a multiple of the room that there is. */
  zoom?: number
}

/** A table of any length, of which only the rows near the window are in the page. */
export function Rows<Item>({
  name,
  label,
  items,
  sought = -1,
  header,
  row,
  backdrop,
  zoom = 1,
}: Props<Item>): JSX.Element {
  const scroller = useRef<HTMLDivElement>(null)
  const [page, setPage] = useState(0)
  useLayoutEffect(() => {
    const { scrollTop, clientHeight } = scroller.current!
    const top = sought * ROW_PX
    if (sought >= 0 && (top < scrollTop || top > scrollTop + clientHeight - 2 * ROW_PX))
      scroller.current!.scrollTop = top - clientHeight / 2
  }, [sought])
  const first = Math.max(0, Math.min(page, Math.floor(items.length / PAGE_ROWS)) - 1) * PAGE_ROWS
  return (
    <div
      class={`rows ${name}`}
      ref={scroller}
      onScroll={() => setPage(Math.floor(scroller.current!.scrollTop / (PAGE_ROWS * ROW_PX)))}
    >
      <div role="table" aria-label={label} aria-rowcount={items.length + 1} style={{ width: `${100 * zoom}%` }}>
        <div class="row heading" role="row">
          {header}
        </div>
        <div role="rowgroup" style={{ paddingTop: `${first * ROW_PX}px`, height: `${items.length * ROW_PX}px` }}>
          {backdrop}
          {items.slice(first, first + 4 * PAGE_ROWS).map(row)}
        </div>
      </div>
      {items.length === 0 && <p class="aside">Nothing matches.</p>}
    </div>
  )
}
