import type { Host, PiSdk } from "./host.ts"

export const WAKE_MESSAGE = "omo-dag.wake"

/** The host would show it as Markdown, which garbles the paths and commands in it. */
export function registerWakeMessage(pi: Host, sdk: PiSdk): void {
  pi.registerMessageRenderer(WAKE_MESSAGE, ({ content }, _options, theme) => ({
    render: (columns) =>
      sdk.truncateToVisualLines(theme.fg("muted", content as string), Infinity, columns, 1).visualLines,
    invalidate() {},
  }))
}
