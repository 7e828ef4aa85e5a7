import { until } from "@omo-dag/engine/testing"

export const workflow = async (host, args) => (await host.call("workflow", args)).details

/** Starts a run through the tool, and gives its id. */
export async function start(host, key, ...nodes) {
  const details = await workflow(host, { action: "start", definition: { key, nodes } })
  if (details.kind !== "started") throw new Error(details.error.message)
  return details.run_id
}

export const wakesOf = (host) => host.messages("omo-dag.wake").map(({ content }) => content)

/** The text of the host's `nth` wake, once its model has answered it. */
export async function woken(host, nth = 1) {
  const content = await until(() => wakesOf(host)[nth - 1])
  await host.idle()
  return content
}

/** Whatever wake was due would have come ahead of this run's, or in it. Gives all that the host has had. */
export async function allWakes(host) {
  const marker = await start(host, `marker-${crypto.randomUUID()}`, { id: "marker", run: "true" })
  await until(() => wakesOf(host).at(-1)?.includes(marker))
  await host.idle()
  return wakesOf(host).filter((text) => text.match(/^Run /gm).length > 1 || !text.includes(marker))
}
