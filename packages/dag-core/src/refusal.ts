import { plural } from "./text.ts"

export type RefusalCode =
  | "invalid_definition"
  | "definition_conflict"
  | "run_not_found"
  | "run_not_owned"
  | "invalid_arguments"
  | "invalid_amendment"
  | "amend_running_node"
  | "run_still_active"
  | "node_not_found"
  | "node_not_retryable"
  | "node_has_no_task"
  | "node_not_continuable"
  | "invalid_settings"
  | "invalid_workspace"
  | "run_limit_exceeded"
  | "budget_spent"
  | "journal_corrupt"
  | "store_failed"
  | "state_vanished"
  | "temporal_unavailable"
  | "internal_error"

/** One fault in a plan or a settings file. */
export interface Problem {
  code: string
  message: string
  nodeIds: string[]
  /** Where in the document, as keys and list positions. */
  path?: (string | number)[]
  file?: string
  line?: number
  column?: number
  suggestion?: string
}

export interface RefusalDetails {
  runId?: string
  nodeIds?: string[]
  errors?: Problem[]
  file?: string
  offset?: number
  /** For a budget that is spent, a higher total, such as `usd=80`. */
  budget?: string
}

export interface RefusalJson extends RefusalDetails {
  code: RefusalCode
  message: string
}

/** The one error that the engine throws. Its message is for people and names the cause; its code is for programs. */
export class Refusal extends Error {
  override readonly name = "Refusal"
  readonly code: RefusalCode
  readonly details: RefusalDetails

  constructor(code: RefusalCode, message: string, details: RefusalDetails = {}) {
    super(message)
    this.code = code
    this.details = details
  }

  static fromJSON({ code, message, ...details }: RefusalJson): Refusal {
    return new Refusal(code, message, details)
  }

  /** Anything else that is thrown is a fault of ours. */
  static from(error: unknown): Refusal {
    if (error instanceof Refusal) return error
    return Object.assign(new Refusal("internal_error", messageOf(error)), { cause: error })
  }

  toJSON(): RefusalJson {
    return { code: this.code, message: this.message, ...this.details }
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

const MOST_PROBLEMS_SHOWN = 50

/** Throws one refusal for all of `problems`, if there are any. `subject` begins its message: "The plan has". */
export function refuseProblems(code: RefusalCode, subject: string, problems: Problem[]): void {
  if (problems.length === 0) return
  const lines = problems.slice(0, MOST_PROBLEMS_SHOWN).map(({ file, line, column, message }) => {
    const place = [file, line, column].filter((part) => part !== undefined).join(":")
    return `  ${place && `${place}: `}${message}`
  })
  if (problems.length > lines.length) lines.push(`  and ${problems.length - lines.length} more`)
  throw new Refusal(code, [`${subject} ${plural(problems.length, "error")}:`, ...lines].join("\n"), {
    errors: problems,
  })
}
