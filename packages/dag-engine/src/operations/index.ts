import { approve, finalize, reject, verify } from "./acceptance.ts"
import { intervene, request } from "./auto-dag.ts"
import { amend, cancel, pause, retry, send } from "./controls.ts"
import { follow, recover } from "./conversation.ts"
import { diff } from "./diff.ts"
import { doctor } from "./doctor.ts"
import { checks, graph, report, timeline, watch, why } from "./explain.ts"
import { init } from "./init.ts"
import { history, journal, list, logs, output, snapshot, subscribe, wait } from "./queries.ts"
import { rehearse } from "./rehearse.ts"
import { resume, start, validate } from "./starting.ts"
import { audit, gc } from "./upkeep.ts"
import { worker } from "./worker.ts"

/** All that the engine can do. Every interface is a thin map onto this table. */
export const operations = {
  doctor,
  init,
  validate,
  rehearse,
  start,
  resume,
  recover,
  wait,
  list,
  snapshot,
  history,
  journal,
  subscribe,
  follow,
  output,
  logs,
  diff,
  watch,
  timeline,
  why,
  checks,
  report,
  graph,
  pause,
  cancel,
  retry,
  send,
  amend,
  verify,
  finalize,
  approve,
  reject,
  request,
  intervene,
  audit,
  gc,
  worker,
}
