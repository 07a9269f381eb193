/** The promises that wait for the module to settle a numbered request. */
export class Tickets {
  /** Settles the promise of each ticket that is still open. */
  readonly #open = new Map<number, (error: Error | undefined) => void>();
  /** The newest ticket. No number is issued twice. */
  #last = 0;

  /** Passes a new ticket to `submit`, and throws at once if that does. */
  issue(submit: (ticket: number) => void): Promise<void> {
    this.#last++;
    const ticket = this.#last;
    const settled = new Promise<void>((resolve, reject) => {
      this.#open.set(ticket, (error) => (error ? reject(error) : resolve()));
    });
    // The ticket may fail before its holder awaits it, which must not count as an unhandled rejection.
    settled.catch(() => {});
    try {
      submit(ticket);
    } catch (thrown) {
      this.#open.delete(ticket);
      throw thrown;
    }
    return settled;
  }

  settle(ticket: number, error: Error | undefined): void {
    this.#open.get(ticket)?.(error);
    this.#open.delete(ticket);
  }

  failAll(error: Error): void {
    for (const ticket of this.#open.keys()) this.settle(ticket, error);
  }
}
