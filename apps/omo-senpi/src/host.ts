// Pi's own types, so that the compiler checks what the extension assumes of it. The host supplies the code itself.
import type * as Pi from "@earendil-works/pi-coding-agent"

export type PiSdk = typeof Pi

/** Pi or senpi. An optional member is a feature that only one of them has. */
export type Host = Pick<
  Pi.ExtensionAPI,
  "on" | "registerTool" | "registerCommand" | "registerMessageRenderer" | "sendMessage" | "appendEntry"
> & {
  appendUsage?: Pi.ExtensionAPI["appendUsage"]
  rpc?: {
    emit(name: string, data: unknown): void
    handle(name: string, handler: (data: unknown) => unknown): void
  }
}

export type HostContext = Pi.ExtensionContext
export type SessionStart = Pi.SessionStartEvent
export type ToolResult = Pi.AgentToolResult<unknown>
export type Usage = Pi.UsageRecord["usage"]
