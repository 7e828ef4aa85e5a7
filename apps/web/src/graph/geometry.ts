export interface Point {
  x: number
  y: number
}

export interface Size {
  width: number
  height: number
}

export type Box = Point & Size

/** The width over the height that fills a window best. */
export const ASPECT = 2.2

export function centreOf({ x, y, width, height }: Box): Point {
  return { x: x + width / 2, y: y + height / 2 }
}

export function contains(outer: Box, { x, y, width, height }: Box): boolean {
  return x >= outer.x && y >= outer.y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height
}

export function grown({ x, y, width, height }: Box, margin: number): Box {
  return { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin }
}

export function styleOf({ x, y, width, height }: Box): Record<string, string> {
  return { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` }
}

/** An SVG path from one box to another that is level at both ends, and at each point between. */
export function arrow(from: Box, to: Box, via: Point[] = []): string {
  const points = [{ x: from.x + from.width, y: centreOf(from).y }, ...via, { x: to.x - 1, y: centreOf(to).y }]
  const pieces = points.map(({ x, y }, index) => {
    const last = points[index - 1]
    if (!last) return `M${x} ${y}`
    // Where it turns back, it has to bulge outwards.
    const turn = x === last.x ? (index === 1 ? 28 : -28) : 0
    const middle = (last.x + x) / 2 + turn
    return `C${middle} ${last.y} ${middle} ${y} ${x} ${y}`
  })
  return `${pieces.join("")}m-5 -4l5 4l-5 4`
}

/** The nearest of `boxes` in a direction, which is a unit step along one axis. */
export function neighbour(boxes: Map<string, Box>, id: string, direction: Point): string | undefined {
  const from = centreOf(boxes.get(id)!)
  let best: { id: string; distance: number } | undefined
  for (const [other, box] of boxes) {
    const [dx, dy] = [centreOf(box).x - from.x, centreOf(box).y - from.y]
    const ahead = dx * direction.x + dy * direction.y
    const distance = ahead + 3 * Math.abs(dx * direction.y + dy * direction.x)
    if (ahead > 1 && distance < (best?.distance ?? Infinity)) best = { id: other, distance }
  }
  return best?.id
}
