// The parts of Pi's SDK that the extension uses. The host supplies the SDK itself, so these types are structural.
import type { PiEvent } from "@omo-dag/engine"

export interface PiSdk {
  getAgentDir(): string
  parseFrontmatter(text: string): { frontmatter: unknown; body: string }
  resolveCliModel(options: { cliModel: string; modelRuntime: unknown }): {
    model?: object
    thinkingLevel?: string
    error?: string
  }
  SettingsManager: { create(cwd: string, agentDir: string, options: { projectTrusted: boolean }): SdkSettings }
  SessionManager: { open(file: string, folder: undefined, cwd: string): object }
  DefaultResourceLoader: new (options: object) => { reload(): Promise<void> }
  createAgentSession(options: object): Promise<{ session: SdkSession }>
}

interface SdkSettings {
  getShellCommandPrefix(): string | undefined
  applyOverrides(settings: { shellCommandPrefix: string }): void
}

export interface SdkSession {
  isStreaming: boolean
  pendingMessageCount: number
  subscribe(listener: (event: PiEvent & { message?: { usage?: object } }) => void): void
  /** Resolves when the run has finished. `preflightResult` is called as soon as the text is taken. */
  prompt(text: string, options: { streamingBehavior: "steer"; preflightResult(taken: unknown): void }): Promise<void>
  getUserMessagesForForking(): unknown[]
  clearQueue(): unknown
  abort(): Promise<void>
  dispose(): void
}
