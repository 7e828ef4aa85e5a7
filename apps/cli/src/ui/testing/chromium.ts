import { type Browser, chromium } from "playwright-core"

/** Null if there is none on PATH. */
export const CHROMIUM: string | null = Bun.which("chromium")

/** Playwright's own flags keep it off the network. */
export function launchChromium(): Promise<Browser> {
  if (!CHROMIUM) throw new Error("There is no `chromium` on PATH.")
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] })
}
