// The controls, each with what is said once it is on disk.
import { names, oneLine } from "@omo-dag/engine/text"
import { call, type Input } from "../data/api.ts"

const DELIVERIES = {
  steer: "is running, and has your message",
  revive: "goes on in its own conversation",
  queued: "gets your message when it launches",
}

export async function retry(input: Input<"retry">): Promise<string> {
  const { nodeIds, status } = await call("retry", input)
  return `Retrying ${names(nodeIds, 4)}${status === "paused" ? " when the run is resumed" : ""}.`
}

export async function send(input: Input<"send">): Promise<string> {
  return `${oneLine(input.nodeId)} ${DELIVERIES[(await call("send", input)).delivery]}.`
}

export async function approve(input: Input<"approve">): Promise<string> {
  await call("approve", input)
  return `Approved ${oneLine(input.nodeId ?? "the run")}.`
}

export async function reject(input: Input<"reject">): Promise<string> {
  await call("reject", input)
  return `Rejected ${oneLine(input.nodeId)}.`
}

export async function verify(input: Input<"verify">): Promise<string> {
  await call("verify", input)
  return `Verifying ${oneLine(input.nodeId)}.`
}

export async function finalize(input: Input<"finalize">): Promise<string> {
  await call("finalize", input)
  return "Checking the final tree again."
}

export async function pause(input: Input<"pause">): Promise<string> {
  await call("pause", input)
  return input.now ? "Stopping the attempts." : "Nothing new starts. Attempts in flight will finish."
}

export async function resume(input: Input<"resume">): Promise<string> {
  await call("resume", input)
  return "Resumed."
}

export async function cancel(input: Input<"cancel">): Promise<string> {
  const { nodeIds } = await call("cancel", input)
  return nodeIds.length > 0 ? `Cancelled ${names(nodeIds, 4)}.` : "No node was left to cancel."
}
