import { messageOf } from "@omo-dag/core"
import { type Ending, failure } from "./driver.ts"
import type { PiHost, PiLink, PiSession, PiSessionRequest } from "./pi-session.ts"

/** Opens a session in the host. As with a process that has gone, no call is answered once it is lost. */
export function hostPi(host: PiHost, request: PiSessionRequest): PiLink {
  let lose: (ending: Ending) => void
  let stopping: Promise<void> | undefined
  const lost = new Promise<Ending>((resolve) => (lose = resolve))
  const opening = host(request).catch((error: unknown) => void lose(failure("start_failed", messageOf(error))))

  async function ask<Answer>(question: (session: PiSession) => Promise<Answer>): Promise<Answer> {
    const session = await opening
    return session && !stopping ? question(session) : new Promise(() => {})
  }

  function stop(): Promise<void> {
    lose(failure("task_error", "Pi was stopped"))
    return (stopping ??= opening.then((session) => session?.stop()))
  }

  return {
    prompt: (text) => ask((session) => session.prompt(text)),
    state: () => ask((session) => session.state()),
    hasBegun: () => ask((session) => session.hasBegun()),
    lost,
    stop,
    finish: stop,
  }
}
