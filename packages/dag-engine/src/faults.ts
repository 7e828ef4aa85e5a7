import { Refusal } from "@omo-dag/core"

/** Whatever goes wrong in `work` reaches its caller as a `Refusal`. */
export async function refusing<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work()
  } catch (error) {
    // The system's own errors all come from the state folder; its messages name the file.
    const isSystemError = error instanceof Error && "syscall" in error
    throw isSystemError
      ? new Refusal("store_failed", `The state folder cannot be used: ${error.message}.`)
      : Refusal.from(error)
  }
}
