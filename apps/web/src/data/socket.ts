const ORDERLY_CLOSE = 1000

/** As `fetch`, over a WebSocket. Its first message has the status and the headers, and the others the body. */
export function overSocket(path: string, signal: AbortSignal): Promise<Response> {
  signal.throwIfAborted()
  const socket = new WebSocket(`ws://${location.host}${path}`)
  socket.binaryType = "arraybuffer"
  let hasLeft = false
  const leave = (): void => {
    hasLeft = true
    // To close one that is still connecting is an error.
    if (socket.readyState === WebSocket.CONNECTING) socket.onopen = leave
    else socket.close()
  }
  signal.addEventListener("abort", leave)
  return new Promise((resolve, reject) => {
    const body = new ReadableStream<Uint8Array>({
      start(chunks) {
        socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) =>
          typeof data === "string"
            ? resolve(new Response(body, JSON.parse(data) as ResponseInit))
            : chunks.enqueue(new Uint8Array(data))
        socket.onclose = ({ code }) => {
          signal.removeEventListener("abort", leave)
          if (code === ORDERLY_CLOSE && !hasLeft) return chunks.close()
          const error = new Error("The connection has broken.")
          reject(error)
          chunks.error(error)
        }
      },
      cancel: leave,
    })
  })
}
