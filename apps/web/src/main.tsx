import inter from "@fontsource-variable/inter/files/inter-latin-wght-normal.woff2"
import { type JSX, render } from "preact"
import { useErrorBoundary } from "preact/hooks"
import { Empty } from "./parts/notices.tsx"
import { Outcome } from "./parts/outcome.tsx"
import { useRoute } from "./route.ts"
import { RunPage } from "./run/run-page.tsx"
import { RunList } from "./runs/run-list.tsx"

function App(): JSX.Element {
  const route = useRoute()
  const [error] = useErrorBoundary((thrown) => console.error(thrown))
  if (error) return <Empty title="This page has met a fault">{String(error)} Reload it. The run is not affected.</Empty>
  return (
    <>
      {route.run === undefined ? <RunList /> : <RunPage key={route.run} runId={route.run} route={route} />}
      <Outcome />
    </>
  )
}

document.fonts.add(new FontFace("Inter", inter, { weight: "100 900" }))
render(<App />, document.getElementById("app")!)
