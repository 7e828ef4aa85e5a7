import { expect, test } from "bun:test"
import * as sdk from "@earendil-works/pi-coding-agent"
import { registerWakeMessage } from "./wake-message.ts"

test("the wake message is wrapped, and shown as text and not as Markdown", () => {
  let renderer
  registerWakeMessage({ registerMessageRenderer: (_type, given) => (renderer = given) }, sdk)
  const shown = renderer({ content: "It failed in src/__init__.py\n# `*a*`" }, {}, { fg: (_colour, text) => text })
  expect(shown.render(20).map((line) => line.trim())).toEqual(["It failed in", "src/__init__.py", "# `*a*`"])
})
