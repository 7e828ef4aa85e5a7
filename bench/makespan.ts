// How close a run with estimates comes to a bound that no schedule beats.
import { readdirSync, readFileSync } from "node:fs"
import { join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { medians, type Options, type Row, times } from "./measure.ts"
import { Project } from "./product.ts"

/** A graph file is a JSON list of these. */
interface Task {
  id: string
  dependsOn: string[]
  seconds: number
}

const SLOTS = 4
const SCALED_BOUND_MS = 3000
const SEEDS = times(5, (index) => index + 1)
const GENERATED_TASKS = 60

export async function* makespan({ rounds = 1, graphs }: Options): AsyncIterable<Row> {
  const named = graphs ? readGraphs(graphs) : SEEDS.map((seed) => ({ name: `seed ${seed}`, tasks: generate(seed) }))
  for (const { name, tasks } of named) {
    const msPerSecond = SCALED_BOUND_MS / boundsOf(tasks, ({ seconds }) => seconds).plain
    const msOf = ({ seconds }: Task): number => Math.round(seconds * msPerSecond)
    const { plain, tight } = boundsOf(tasks, msOf)
    const { measured } = await medians(rounds, { measured: () => runMs(tasks, msOf) })
    yield { name: `${name} / lower bound`, measured, baseline: tight, target: 1.05 }
    if (tight > plain) yield { name: `${name} / critical path or work per slot`, measured, baseline: plain }
  }
}

async function runMs(tasks: Task[], msOf: (task: Task) => number): Promise<number> {
  using project = new Project()
  const nodes = tasks.map((task) => ({
    id: task.id,
    dependsOn: task.dependsOn,
    prompt: "Work.",
    estimate: `${msOf(task)}ms`,
    subagent_type: "bench",
  }))
  const durationsMs = new Map(tasks.map((task) => [task.id, msOf(task)]))
  const plan = { key: "makespan", concurrency: SLOTS, nodes }
  return await project.runMs(plan, ({ nodeId }) => sleep(durationsMs.get(nodeId), "done"))
}

/**
 * `plain` is the longer of the critical path and the work shared among the slots. `tight` also knows that little can
 * run near either end of a graph: it sets aside a time at each, and shares out the work that fits in neither.
 */
function boundsOf(tasks: Task[], durationOf: (task: Task) => number): { plain: number; tight: number } {
  const longestBeyond = (neighbours: (task: Task) => Task[]): number[] => {
    const known = new Map<Task, number>()
    const beyond = (task: Task): number => {
      if (!known.has(task)) known.set(task, Math.max(0, ...neighbours(task).map((it) => durationOf(it) + beyond(it))))
      return known.get(task)!
    }
    return tasks.map(beyond)
  }
  const durations = tasks.map(durationOf)
  const before = longestBeyond(({ dependsOn }) => tasks.filter(({ id }) => dependsOn.includes(id)))
  const after = longestBeyond(({ id }) => tasks.filter(({ dependsOn }) => dependsOn.includes(id)))
  const boundWith = (head: number, tail: number): number => {
    const between = durations.reduce(
      (sum, duration, at) =>
        sum + Math.max(0, duration - Math.max(0, head - before[at]!) - Math.max(0, tail - after[at]!)),
      0,
    )
    return between > 0 ? head + between / SLOTS + tail : 0
  }
  const plain = Math.max(boundWith(0, 0), ...durations.map((duration, at) => before[at]! + duration + after[at]!))
  return {
    plain,
    tight: Math.max(plain, ...before.map((head) => Math.max(...after.map((tail) => boundWith(head, tail))))),
  }
}

function readGraphs(path: string): { name: string; tasks: Task[] }[] {
  const folder = resolve(process.env.INIT_CWD ?? ".", path)
  const names = readdirSync(folder).filter((name) => name.endsWith(".json"))
  if (names.length === 0) throw new Error(`${folder} holds no .json file.`)
  return names.sort().map((name) => ({ name, tasks: JSON.parse(readFileSync(join(folder, name), "utf8")) as Task[] }))
}

/** Each task needs up to three earlier ones, and takes 1 to 100 seconds; most are short. */
function generate(seed: number): Task[] {
  const random = (): number => (seed = (seed * 48271) % 2147483647) / 2147483647
  const below = (bound: number): number => Math.floor(random() * bound)
  return times(GENERATED_TASKS, (index) => ({
    id: `t${index}`,
    dependsOn: [...new Set(times(Math.min(index, below(4)), () => `t${below(index)}`))],
    seconds: 100 ** random(),
  }))
}
