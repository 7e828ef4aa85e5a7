// The page offers what may well apply. Whether it does is for the engine to say, and its refusal is shown.
import type { NodeSnapshot } from "@omo-dag/engine"
import { isRepairable, oneLine } from "@omo-dag/engine/text"
import type { JSX } from "preact"
import { useState } from "preact/hooks"
import { AskingControl, Control } from "../parts/controls.tsx"
import { useControl } from "../parts/outcome.tsx"
import { approve, cancel, reject, retry, send, verify } from "../run/acts.ts"
import { useScene } from "../run/scene.ts"

function isAgent({ route, childCount }: NodeSnapshot): boolean {
  return (route.kind === "agent" || route.kind === "category") && childCount === undefined
}

export function NodeControls({ node }: { node: NodeSnapshot }): JSX.Element | null {
  const { runId } = useScene()
  const { id: nodeId, state, blocked, prompt, parentId } = node
  const nodeIds = [nodeId]
  if (state === "completed") return null
  if (blocked?.reason === "approval") return <Answer nodeId={nodeId} />
  const hasEnded = state === "failed" || state === "cancelled" || state === "skipped"
  return (
    <div class="buttons">
      {(hasEnded || blocked?.reason === "usage_limit") && (
        <Control label={hasEnded ? "Retry" : "Retry now"} tone="primary" act={() => retry({ runId, nodeIds })} />
      )}
      {hasEnded && isAgent(node) && parentId === undefined && (
        <AskingControl
          label="Edit prompt"
          question={`Run ${oneLine(nodeId)} again with a new prompt`}
          confirm="Retry with this prompt"
          act={(fields) => retry({ runId, nodeIds, prompt: fields.prompt })}
        >
          <textarea name="prompt" aria-label="Prompt" rows={12} defaultValue={prompt} required autofocus />
        </AskingControl>
      )}
      {isRepairable(node) && (
        <Control
          label="Verify"
          hint="Check work that you repaired by hand, with no agent"
          act={() => verify({ runId, nodeId })}
        />
      )}
      {!hasEnded && (
        <AskingControl
          label="Cancel node"
          tone="danger"
          question={`Cancel ${oneLine(nodeId)}?`}
          confirm="Cancel the node"
          act={() => cancel({ runId, nodeId })}
        >
          <p>What depends on it is skipped. The rest of the run goes on, and it can be retried.</p>
        </AskingControl>
      )}
    </div>
  )
}

function Answer({ nodeId }: { nodeId: string }): JSX.Element {
  const { runId } = useScene()
  const [text, setText] = useState("")
  const answer = { runId, nodeId, note: text.trim() || undefined }
  return (
    <div class="buttons">
      <input
        aria-label="Note"
        placeholder="A note, if you like"
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
      />
      <Control label="Reject" act={() => reject(answer)} />
      <Control label="Approve" tone="primary" act={() => approve(answer)} />
    </div>
  )
}

export function MessageForm({ node }: { node: NodeSnapshot }): JSX.Element | null {
  const { runId, run } = useScene()
  const [message, setMessage] = useState("")
  const { isBusy, perform } = useControl()
  const { id: nodeId, state } = node
  // What is half typed is not taken away.
  if (!run.listening.includes(nodeId) && message === "") return null

  function submit(event: Event): void {
    event.preventDefault()
    void perform(() => send({ runId, nodeId, message })).then((isSent) => isSent && setMessage(""))
  }
  return (
    <form class="message" onSubmit={submit}>
      <textarea
        aria-label="Message"
        placeholder={state === "running" ? "Steer this agent" : "Tell this agent what to do next"}
        rows={1}
        required
        value={message}
        onInput={({ currentTarget }) => setMessage(currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event)}
      />
      <button aria-disabled={isBusy}>Send</button>
    </form>
  )
}
