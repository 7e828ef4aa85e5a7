/** As much of an `EventEmitter` as the engine uses. Naming Node's own type would make the library's users install it. */
export interface Emitter<Events extends Record<string, unknown[]>> {
  on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): Emitter<Events>
  off<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): Emitter<Events>
  emit<Name extends keyof Events>(name: Name, ...args: Events[Name]): void
}
