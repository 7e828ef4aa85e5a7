export const EVENT_CHANNEL = "omo.dag.event"

export const REQUEST_NAMES = ["omo.dag.list", "omo.dag.snapshot", "omo.dag.history", "omo.dag.subscribe"] as const

export type RequestName = (typeof REQUEST_NAMES)[number]
