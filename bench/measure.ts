/** What the command line asks of the parts. */
export interface Options {
  /** In place of each part's own number of rounds. */
  rounds?: number
  /** A folder of graph files for `makespan`. */
  graphs?: string
  /** Whether `acceptance` measures its baseline. */
  serial?: boolean
}

/** One line of the table. Its ratio is `measured / baseline`. */
export interface Row {
  name: string
  measured: number
  baseline?: number
  /** Default: ms. */
  unit?: string
  /** The highest ratio that passes. */
  target?: number
  /** The highest `measured` that passes. A row with neither only informs. */
  limit?: number
}

export type Part = (options: Options) => AsyncIterable<Row>

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2
}

/** The median of each trial. They take turns, so that a change in the machine's load falls on all of them. */
export async function medians<Name extends string>(
  rounds: number,
  trials: Record<Name, (round: number) => Promise<number>>,
): Promise<Record<Name, number>> {
  const samples = (Object.keys(trials) as Name[]).map((name) => ({ name, values: [] as number[] }))
  for (let round = 0; round < rounds; round++) {
    for (const { name, values } of samples) values.push(await trials[name](round))
  }
  return Object.fromEntries(samples.map(({ name, values }) => [name, median(values)])) as Record<Name, number>
}

export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const startedMs = performance.now()
  await work()
  return performance.now() - startedMs
}

/** 1000 as "1,000". */
export function grouped(count: number): string {
  return count.toLocaleString("en-US")
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index))
}
