/** Runs the steps that share a key one after another. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>()

  take<T>(key: string, step: () => Promise<T>): Promise<T> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(step)
    const over: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#last.get(key) === over && this.#last.delete(key))
    this.#last.set(key, over)
    return result
  }
}
