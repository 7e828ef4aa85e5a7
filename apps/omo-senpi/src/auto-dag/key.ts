export const AUTO_DAG_KEY_PREFIX = "auto-dag:"

/** Such a run waits for `auto_dag_resume`, wakes nobody, and reports its cost in its tools' results. */
export function isAutoDag({ runKey }: { runKey: string }): boolean {
  return runKey.startsWith(AUTO_DAG_KEY_PREFIX)
}
