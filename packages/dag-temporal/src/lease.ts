import type { TaskId } from "@omo-dag/core"
import { type Delivery, EPITAPH, ERRAND, leaseId, type Report } from "./protocol.ts"
import type { Server, Token } from "./server.ts"

/** A worker's hold on an errand. It outlasts the activity's timeout, unless the owner has given the errand up. */
export class Lease {
  readonly #server: Server
  readonly #id: TaskId
  readonly #leaseMs: number
  #number = 0
  /** Undefined once the errand is no longer this worker's. */
  #token: Token | undefined
  #last: Promise<unknown> = Promise.resolve()

  constructor(server: Server, id: TaskId, token: Token, leaseMs: number) {
    this.#server = server
    this.#id = id
    this.#token = token
    this.#leaseMs = leaseMs
  }

  /** Undefined if the errand was given up. */
  beat(report: () => Report): Promise<{ cancelRequested: boolean } | undefined> {
    return this.#use((token) => this.#server.beat(token, report))
  }

  /** False if the errand was given up. Nobody then sees the delivery. */
  async deliver(delivery: Delivery): Promise<boolean> {
    return Boolean(await this.#use((token) => this.#server.complete(token, delivery)))
  }

  /** One at a time, so that an older report never overwrites the stamp. */
  #use<Reply>(call: (token: Token) => Promise<Reply>): Promise<Reply | undefined> {
    const use = Promise.allSettled([this.#last]).then(async () => {
      while (this.#token) {
        const reply = await call(this.#token)
        if (reply) return reply
        this.#token = await this.#renew()
      }
      return undefined
    })
    return (this.#last = use)
  }

  async #renew(): Promise<Token | undefined> {
    const server = this.#server
    const last = await server.look(leaseId(this.#id, this.#number), { isBrief: true })
    if (last?.state === "terminated") return undefined
    for (;;) {
      const id = leaseId(this.#id, ++this.#number)
      const lease = { type: ERRAND, queue: id, heartbeatTimeoutMs: this.#leaseMs, waitMs: this.#leaseMs }
      const isOurs = (await server.start(id, lease)) || (await server.look(id, { isBrief: true }))?.type !== EPITAPH
      if (!isOurs) return undefined
      const token = await server.take(id)
      if (token) return token
    }
  }
}
