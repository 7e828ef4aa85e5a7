// What the extension needs of Pi or senpi. It is structural, since both change often. An optional member is a feature
// that only some hosts have.

export interface Host {
  on(event: "session_start", handler: (event: SessionStart, ctx: HostContext) => void | Promise<void>): void
  on(event: "session_shutdown", handler: () => void | Promise<void>): void
  registerTool(tool: HostTool): void
  registerCommand(name: string, command: HostCommand): void
  sendMessage(message: HostMessage, options?: { triggerTurn?: boolean; deliverAs?: "steer" | "followUp" }): void
  appendEntry(customType: string, data?: unknown): void
  appendUsage?(record: { kind: string; provider: string; model: string; usage: Usage; note?: string }): void
  rpc?: {
    emit(name: string, data: unknown): void
    handle(name: string, handler: (data: unknown) => unknown): void
  }
}

export interface SessionStart {
  reason: "startup" | "reload" | "new" | "resume" | "fork"
  previousSessionFile?: string
}

export interface HostContext {
  cwd: string
  hasUI: boolean
  mode?: string
  /** The parent's model as it is now. */
  model?: { provider: string; id: string }
  modelRegistry: {
    /** Those that there is a login for. */
    getAvailable(): { provider: string; id: string }[]
    /** The models and logins behind it. Pi gives an extension no other way to them, and its types call this private. */
    runtime?: unknown
  }
  isIdle(): boolean
  isProjectTrusted?(): boolean
  sessionManager: {
    getSessionId(): string
    getHeader(): { timestamp: string; parentSession?: string } | null
    getEntries(): SessionEntry[]
  }
  ui: {
    notify(message: string, level?: "info" | "warning" | "error"): void
    setWidget(key: string, lines: string[] | undefined): void
    theme?: { fg(colour: "dim" | "warning" | "accent" | "success" | "error", text: string): string }
  }
}

export interface SessionEntry {
  type: string
  customType?: string
  /** Of `appendEntry`. */
  data?: unknown
  /** Of `sendMessage`. */
  details?: unknown
  /** Of `appendUsage`. */
  kind?: string
  note?: string
  usage?: Usage
}

export interface HostTool {
  name: string
  label: string
  description: string
  promptSnippet?: string
  /** JSON Schema of one object. The host fills no defaults, and some providers drop a union at the top. */
  parameters: object
  /** JSON Schema of `structuredContent`. Without it, Pi's script cells get only the text. */
  outputSchema?: object
  /** Runs before the host checks the arguments against `parameters`. */
  prepareArguments?(args: unknown): unknown
  execute(
    toolCallId: string,
    args: unknown,
    signal: AbortSignal | undefined,
    onUpdate: ((partial: ToolResult) => void) | undefined,
    ctx: HostContext,
  ): Promise<ToolResult>
}

export interface ToolResult {
  content: { type: "text"; text: string }[]
  details: unknown
  structuredContent?: unknown
  usage?: Usage
}

export interface HostCommand {
  description: string
  handler(args: string, ctx: HostContext): Promise<void>
  getArgumentCompletions?(typed: string): Promise<Completion[] | null>
}

export interface Completion {
  value: string
  label: string
  description?: string
}

export interface HostMessage {
  customType: string
  content: string
  display: boolean
  details?: unknown
}

export interface Usage {
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
  totalTokens: number
  cost: { input: number; output: number; cacheRead: number; cacheWrite: number; total: number }
}
