import { select } from "d3-selection"
import { type D3ZoomEvent, zoom, zoomIdentity, type ZoomTransform, zoomTransform } from "d3-zoom"
import type { RefObject } from "preact"
import { useLayoutEffect, useMemo } from "preact/hooks"
import { type Box, centreOf, contains, type Point, type Size } from "./geometry.ts"

const MARGIN = 28
/** What the tools, and the minimap if it shows, take of the bottom. */
const COVERED = { byTools: 20, byMinimap: 100 }
/** The least scale at which all of a card can be read. */
const DETAILED = 0.6
const COMFORTABLE = 0.85
const LARGEST_FIT = 1.15

export interface Viewport {
  fit(): void
  zoomBy(factor: number): void
  centre(point: Point): void
  /** Moves only if the box cannot be read where it is. */
  reveal(box: Box): void
}

interface Parts {
  frame: RefObject<HTMLDivElement | null>
  world: RefObject<HTMLDivElement | null>
  /** The minimap's outline of what is in view. */
  lens: RefObject<SVGRectElement | null>
}

interface Subject {
  size: Size
  /** It opens on the whole graph if that leaves a `legible` scale, else on this. */
  start?: Box
  legible: number
  /** It is given what is in view, or nothing from too far off to read. */
  onMove: (seen?: Box) => void
}

/** Pans and zooms without rendering anything again. */
export function useViewport({ frame, world, lens }: Parts, subject: Subject): Viewport {
  const state = useMemo(() => ({ ...subject, behaviour: zoom<HTMLDivElement, unknown>(), isSteered: false }), [])
  Object.assign(state, subject)
  const { behaviour } = state

  const room = (): Size => ({ width: frame.current!.clientWidth, height: frame.current!.clientHeight })
  const fitScale = (): number => {
    const { width, height } = room()
    const scale = Math.min(
      (width - 2 * MARGIN) / state.size.width,
      (height - 2 * MARGIN - COVERED.byTools) / state.size.height,
    )
    return Math.max(0.001, Math.min(LARGEST_FIT, scale))
  }
  /** As near to `point` as leaves no more empty space than it must. */
  const show = (point: Point, scale: number): void => {
    const offset = (at: number, extent: number, space: number): number =>
      extent * scale <= space - 2 * MARGIN
        ? (space - extent * scale) / 2
        : Math.min(MARGIN, Math.max(space - MARGIN - extent * scale, space / 2 - at * scale))
    const { width, height } = room()
    const covered = scale > fitScale() ? COVERED.byMinimap : COVERED.byTools
    const [x, y] = [offset(point.x, state.size.width, width), offset(point.y, state.size.height, height - covered)]
    behaviour.transform(select(frame.current!), zoomIdentity.translate(Math.round(x), Math.round(y)).scale(scale))
  }
  const visible = ({ x, y, k }: ZoomTransform): Box => {
    const { width, height } = room()
    return { x: -x / k, y: -y / k, width: width / k, height: height / k }
  }
  const isWhole = (transform: ZoomTransform): boolean => contains(visible(transform), { ...state.size, x: 0, y: 0 })
  const draw = (transform: ZoomTransform): void => {
    const { x, y, k } = transform
    world.current!.style.transform = `translate(${x}px, ${y}px) scale(${k})`
    frame.current!.classList.toggle("far", k < DETAILED)
    frame.current!.classList.toggle("farthest", k < state.legible)
    frame.current!.classList.toggle("whole", isWhole(transform))
    const seen = visible(transform)
    for (const [name, value] of Object.entries(seen)) lens.current!.setAttribute(name, String(value))
    state.onMove(k < state.legible ? undefined : seen)
  }
  const settle = (): void => {
    const scale = fitScale()
    behaviour.scaleExtent([Math.min(scale, 0.3), 2.5])
    if (state.isSteered) draw(zoomTransform(frame.current!))
    else show(state.start ? centreOf(state.start) : { x: 0, y: 0 }, scale >= state.legible ? scale : COMFORTABLE)
  }

  useLayoutEffect(() => {
    behaviour.clickDistance(4).on("zoom", ({ transform, sourceEvent }: D3ZoomEvent<HTMLDivElement, unknown>) => {
      if (sourceEvent) state.isSteered = true
      draw(transform)
    })
    select(frame.current!).call(behaviour).on("dblclick.zoom", null)
    const observer = new ResizeObserver(() => frame.current && settle())
    observer.observe(frame.current!)
    return () => observer.disconnect()
  }, [])
  useLayoutEffect(settle, [subject.size])

  const steer = (move: () => void): void => {
    state.isSteered = true
    move()
  }
  return {
    fit: () => steer(() => show({ x: 0, y: 0 }, fitScale())),
    zoomBy: (factor) => steer(() => behaviour.scaleBy(select(frame.current!), factor)),
    centre: (point) => steer(() => show(point, zoomTransform(frame.current!).k)),
    reveal(box) {
      const now = zoomTransform(frame.current!)
      if (now.k < state.legible) show(centreOf(box), COMFORTABLE)
      else if (!contains(visible(now), { ...box, height: box.height + (isWhole(now) ? 0 : COVERED.byMinimap / now.k) }))
        show(centreOf(box), now.k)
    },
  }
}
