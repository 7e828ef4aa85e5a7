const ORDERLY_CLOSE = 1000
/** The server is never silent for a quarter of this, but a tunnel that has lost its far end is. */
const PATIENCE_MS = 20_000

/** As `fetch`, over a WebSocket. Its first message has the status and the headers, and the others the body. */
export function overSocket(path: string, signal: AbortSignal): Promise<Response> {
  signal.throwIfAborted()
  return new Promise((resolve, reject) => {
    const socket = new WebSocket(`ws://${location.host}${path}`)
    let chunks: ReadableStreamDefaultController<Uint8Array>
    const body = new ReadableStream<Uint8Array>({ start: (controller) => void (chunks = controller), cancel: leave })
    let silence = setTimeout(fail, PATIENCE_MS)

    function leave(): void {
      clearTimeout(silence)
      signal.removeEventListener("abort", fail)
      socket.onmessage = socket.onclose = null
      // To close one that is still connecting is an error.
      if (socket.readyState === WebSocket.CONNECTING) socket.onopen = leave
      else socket.close()
    }

    function fail(): void {
      const error = new Error("The connection has broken.")
      reject(error)
      chunks.error(error)
      leave()
    }

    signal.addEventListener("abort", fail)
    socket.binaryType = "arraybuffer"
    socket.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
      clearTimeout(silence)
      silence = setTimeout(fail, PATIENCE_MS)
      if (typeof data === "string") resolve(new Response(body, JSON.parse(data) as ResponseInit))
      else chunks.enqueue(new Uint8Array(data))
    }
    socket.onclose = ({ code }) => {
      if (code !== ORDERLY_CLOSE) return fail()
      chunks.close()
      leave()
    }
  })
}
