import type { Engine, RefusalJson } from "@omo-dag/engine"

export type Name = Exclude<keyof Engine, "settings">
export type Input<Called extends Name> = Parameters<Engine[Called]>[0]
export type Result<Called extends Name> = Awaited<ReturnType<Engine[Called]>>

/** The server answered, and said no. Any other failure means that it could not be reached. */
export class Refused extends Error {
  readonly code: string

  constructor({ code, message }: Pick<RefusalJson, "message"> & { code: string }) {
    super(message)
    this.code = code
  }
}

const token = new URLSearchParams(location.search).get("token")

export async function request(name: Name, input: object = {}, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(input),
    signal,
  })
  if (!response.ok) throw new Refused(((await response.json()) as { error: RefusalJson }).error)
  return response
}

/** Calls one of the engine's operations. */
export async function call<Called extends Name>(
  name: Called,
  input: Input<Called>,
  signal?: AbortSignal,
): Promise<Result<Called>> {
  return (await request(name, input as object, signal)).json() as Promise<Result<Called>>
}

/** The text of an operation that streams, as it comes. */
export async function* textOf(response: Response): AsyncGenerator<string> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader()
  try {
    for (let piece = await reader.read(); !piece.done; piece = await reader.read()) yield piece.value
  } finally {
    reader.cancel().catch(() => {})
  }
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms))
}

export function explanationOf(error: unknown): string {
  return error instanceof Refused ? error.message : "dag ui cannot be reached."
}
