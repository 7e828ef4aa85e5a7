import { accessSync, constants, statSync } from "node:fs"
import { delimiter, resolve } from "node:path"
import { type Diagnostic, type Plan, quote } from "@omo-dag/core"

/** Whether a program that is started in `cwd` would be found. */
export function isInstalled(program: string, cwd: string, path = process.env.PATH ?? ""): boolean {
  const folders = program.includes("/") ? [""] : path.split(delimiter)
  return folders.some((folder) => isExecutable(resolve(cwd, folder, program)))
}

/** Checks whose programs are not on `PATH`. An earlier node may yet install them, so this is no error. */
export function flagMissingChecks({ nodes, finalChecks = [] }: Plan): Omit<Diagnostic, "at">[] {
  const uses = [...nodes, { id: undefined, checks: finalChecks }].flatMap(({ id, checks = [] }) =>
    checks.map(({ command }) => [command, id] as const),
  )
  return [...new Map(uses.toReversed())]
    .filter(([program]) => !program.includes("/") && !isInstalled(program, "."))
    .map(([program, nodeId]) => ({
      kind: nodeId ? "node_flag" : "run_flag",
      message: `A check runs ${quote(program)}, which is not on PATH.`,
      nodeId,
    }))
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK)
    return statSync(file).isFile()
  } catch {
    return false
  }
}
