import type { JSX } from "preact"
import { useKeys } from "../keys.ts"
import { IconButton } from "./icons.tsx"

/** `onZoom` is given 1 for a step in, and -1 for a step out. */
export function ZoomButtons({ onZoom, onFit }: { onZoom: (steps: number) => void; onFit: () => void }): JSX.Element {
  const [zoomIn, zoomOut] = [() => onZoom(1), () => onZoom(-1)]
  useKeys({ "+": zoomIn, "=": zoomIn, "-": zoomOut, "0": onFit })
  return (
    <div class="joined">
      <IconButton icon="minus" label="Zoom out" onClick={zoomOut} />
      <IconButton icon="plus" label="Zoom in" onClick={zoomIn} />
      <IconButton icon="fit" label="Zoom to fit" onClick={onFit} />
    </div>
  )
}
