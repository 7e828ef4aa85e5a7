/** One run's part in the pool. */
export interface SlotShare {
  /** Says how many slots the run is using and how many more it wants. Returns how many more it may use now. */
  update(busy: number, wanted: number): number
}

interface Member {
  busy: number
  granted: number
  /** Its places in the line, oldest first. */
  tickets: Set<Ticket>
  onGrant(): void
}

interface Ticket {
  member: Member
}

/** The slots that all runs of one engine share. They go out first come, first served. */
export class SlotPool {
  /** Below zero while adopted attempts exceed the capacity. */
  #free: number
  readonly #line = new Set<Ticket>()

  constructor(capacity: number) {
    this.#free = capacity
  }

  /** `onGrant` is called when a slot that the run waited for becomes its own. */
  join(onGrant: () => void): SlotShare {
    if (this.#free === Infinity) return { update: (_busy, wanted) => wanted }
    const member: Member = { busy: 0, granted: 0, tickets: new Set(), onGrant }
    return { update: (busy, wanted) => this.#update(member, busy, wanted) }
  }

  #update(member: Member, busy: number, wanted: number): number {
    // A slot that a run is done with goes to the head of the line, not to that run's next node.
    const granted = Math.min(wanted, Math.max(0, member.granted - Math.max(0, busy - member.busy)))
    this.#free += member.busy + member.granted - busy - granted
    member.busy = busy
    member.granted = granted

    const { tickets } = member
    if (tickets.size > wanted - granted)
      for (const ticket of [...tickets].slice(wanted - granted)) this.#withdraw(ticket)
    while (tickets.size < wanted - granted) {
      const ticket = { member }
      tickets.add(ticket)
      this.#line.add(ticket)
    }

    for (const ticket of this.#line) {
      if (this.#free <= 0) break
      this.#withdraw(ticket)
      this.#free--
      ticket.member.granted++
      if (ticket.member !== member) ticket.member.onGrant()
    }
    return member.granted
  }

  #withdraw(ticket: Ticket): void {
    this.#line.delete(ticket)
    ticket.member.tickets.delete(ticket)
  }
}
