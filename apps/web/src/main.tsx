import { oneLine, tally } from "@omo-dag/engine/text"
import { render } from "preact"
import { call } from "./api.ts"

const { runs } = await call("list", {})
render(
  <ul>
    {runs.map(({ name, status, counts }) => (
      <li>{`${oneLine(name)}: ${status}, ${tally(counts)}`}</li>
    ))}
  </ul>,
  document.getElementById("app")!,
)
