import type { Engine, RefusalJson } from "@omo-dag/engine"
import { overSocket } from "./socket.ts"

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

const token = new URLSearchParams(location.search).get("token") ?? ""

export async function request(name: Name | "knock", input: object = {}, signal?: AbortSignal): Promise<Response> {
  const headers = { authorization: `Bearer ${token}` }
  return accepted(await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(input), signal }))
}

/** For what can go on for ever, and so must not take one of the six connections that all windows share. */
export async function follow(name: Name, input: object, signal: AbortSignal): Promise<Response> {
  // A browser does not say why a socket failed to open.
  await request("knock", {}, signal)
  const query = new URLSearchParams({ token, input: JSON.stringify(input) })
  return accepted(await overSocket(`/api/${name}?${query.toString()}`, signal))
}

async function accepted(response: Response): Promise<Response> {
  if (response.ok) return response
  throw new Refused(((await response.json()) as { error: RefusalJson }).error)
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
