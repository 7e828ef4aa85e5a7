import type { NodeSnapshot } from "@omo-dag/engine"
import type { JSX } from "preact"
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks"
import { ZoomButtons } from "../parts/zoom-buttons.tsx"
import { useScene } from "../run/scene.ts"
import { Blots } from "./blots.tsx"
import { Card, nameWidth } from "./card.tsx"
import { type Box, contains, grown, neighbour, type Point, styleOf } from "./geometry.ts"
import { type Edge, type Layout, layOut } from "./layout.ts"
import { Minimap } from "./minimap.tsx"
import { useViewport } from "./use-viewport.ts"

/** More than this are a grey smear, and slow to draw. */
const MOST_EDGES = 3000
/** In a larger graph, only the cards near the window are in the page. */
const MOST_CARDS = 1500
/** How far beyond the window they reach. They change when half of that is left, which is more than a card's width. */
const REACH = 700
const ZOOM_STEP = 1.35
/** The least scales at which an id can be read. A card has room to enlarge its own. */
const LEGIBLE = { card: 0.36, tile: 0.5 }

const DIRECTIONS: Record<string, Point> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
}

const layouts = new WeakMap<object, Layout>()

export function Graph(): JSX.Element {
  const { run, needs, selected, matches, link, standing, byId } = useScene()
  const { nodes } = run.snapshot
  // In a plain chain it would mark everything.
  const criticalPath = run.snapshot.criticalPath.length < nodes.length ? run.snapshot.criticalPath : []
  if (!layouts.has(run.shape))
    layouts.set(
      run.shape,
      layOut(run.shape, (id) => nameWidth(byId.get(id)!)),
    )
  const layout = layouts.get(run.shape)!

  const [focusedId, setFocusedId] = useState<string>()
  const [firstMatch] = matches ?? []
  const soughtId = selected?.id ?? firstMatch
  const currentId = [
    focusedId,
    soughtId,
    needs.find(({ nodeId }) => nodeId !== undefined)?.nodeId,
    nodes.find(({ state }) => state === "running")?.id,
    nodes[0]?.id,
  ].find((id) => id !== undefined && layout.nodes.has(id))!

  const parts = {
    frame: useRef<HTMLDivElement>(null),
    world: useRef<HTMLDivElement>(null),
    lens: useRef<SVGRectElement>(null),
  }
  const isHuge = nodes.length > MOST_CARDS
  const [near, setNear] = useState<Box>()
  const viewport = useViewport(parts, {
    size: layout,
    start: layout.nodes.get(currentId),
    legible: LEGIBLE[layout.tileCount > nodes.length / 2 ? "tile" : "card"],
    onMove: (seen) =>
      isHuge && setNear((was) => seen && (was && contains(was, grown(seen, REACH / 2)) ? was : grown(seen, REACH))),
  })
  const isDrawn = ({ id }: NodeSnapshot): boolean =>
    !isHuge || id === currentId || (near !== undefined && contains(near, layout.nodes.get(id)!))
  const goTo = (id: string | undefined): void => {
    setFocusedId(id)
    if (id !== undefined) viewport.reveal(layout.nodes.get(id)!)
  }
  useEffect(() => goTo(firstMatch), [firstMatch])
  useEffect(() => void (selected && goTo(selected.id)), [selected?.id])

  // The card that an arrow leads to may not be in the page until it is the current one.
  const isWalking = useRef(false)
  useLayoutEffect(() => {
    if (isWalking.current) parts.world.current!.querySelector<HTMLElement>(".card[tabindex='0']")!.focus()
    isWalking.current = false
  })
  function onKeyDown(event: KeyboardEvent): void {
    const direction = DIRECTIONS[event.key]
    if (!direction || event.altKey || event.metaKey) return
    event.preventDefault()
    const next = neighbour(layout.nodes, (event.target as HTMLElement).dataset.node!, direction)
    isWalking.current = next !== undefined
    if (isWalking.current) goTo(next)
  }

  const isDense = layout.edges.length > MOST_EDGES
  // One path of them all would be drawn whole at every pan.
  const plain = useMemo(() => <g class="all">{isDense || layout.edges.map((edge) => <path d={edge()} />)}</g>, [layout])
  const paths = {
    critical: useMemo(
      () => pathOf(criticalPath.slice(1).map((id, at) => layout.edge(criticalPath[at]!, id))),
      [layout],
    ),
    selected: useMemo(() => pathOf(selected ? edgesAt(layout, nodes, selected) : []), [layout, selected?.id]),
  }

  return (
    <div class="graph">
      <div class="graph-frame" ref={parts.frame} role="group" aria-label="Graph">
        <div
          class="world"
          ref={parts.world}
          onKeyDown={onKeyDown}
          // A move between a press and its release would lose the click.
          onFocusIn={({ target }) =>
            (target as Element).matches(":focus-visible") && goTo((target as HTMLElement).dataset.node)
          }
        >
          {layout.frames.map((box) => (
            <div class="block" style={styleOf(box)} />
          ))}
          <svg class={layout.edges.length > MOST_EDGES / 10 ? "edges many" : "edges"} width={1} height={1} aria-hidden>
            {isHuge && !near && <Blots layout={layout} nodes={nodes} />}
            {plain}
            {Object.entries(paths).map(([name, path]) => (
              <path class={name} d={path} />
            ))}
          </svg>
          {nodes.filter(isDrawn).map((node) => (
            <Card
              key={node.id}
              node={node}
              box={layout.nodes.get(node.id)!}
              href={link({ node: node.id }, "bare")}
              {...standing(node)}
              isCurrent={node.id === currentId}
              isSelected={node === selected}
              isDimmed={matches?.has(node.id) === false}
            />
          ))}
        </div>
      </div>
      <div class="graph-tools">
        <ZoomButtons onZoom={(steps) => viewport.zoomBy(ZOOM_STEP ** steps)} onFit={() => viewport.fit()} />
        {paths.critical && <span class="legend critical">Critical path</span>}
        {isDense && <span class="legend">Select a node to see its edges</span>}
      </div>
      <Minimap layout={layout} nodes={nodes} lens={parts.lens} onPoint={(point) => viewport.centre(point)} />
    </div>
  )
}

function pathOf(edges: (Edge | undefined)[]): string {
  return [...new Set(edges)].map((edge) => edge?.() ?? "").join("")
}

function edgesAt(layout: Layout, nodes: NodeSnapshot[], { id, dependsOn }: NodeSnapshot): (Edge | undefined)[] {
  const dependents = nodes.filter((other) => other.dependsOn.includes(id))
  return [...dependsOn.map((need) => layout.edge(need, id)), ...dependents.map((other) => layout.edge(id, other.id))]
}
