/** Enough ladders to take several milliseconds, since a browser's clock may tick only once in each. */
const HEAT_SIZE = 200;

/**
 * Finds out whether the fused ladder is the faster one here, which depends on the engine and the processor.
 * It times real work, in heats, and so costs next to nothing. Both ladders take a time that depends on no key.
 * The loser runs heats 2, 4, 8 and so on: it may have lost to noise, or before the engine had optimised it.
 */
export class LadderRace {
  /** Which ladder runs this heat. A short scan ends within the first, and so never compiles the fused one. */
  useFused = false;
  #best = { fused: Infinity, integer: Infinity };
  #heat = 1;
  #nextRematch = 2;
  #ladders = 0;
  #ms = 0;

  record(ladders: number, ms: number): void {
    this.#ladders += ladders;
    this.#ms += ms;
    if (this.#ladders < HEAT_SIZE) return;
    const best = this.#best;
    const runner = this.useFused ? 'fused' : 'integer';
    best[runner] = Math.min(best[runner], this.#ms / this.#ladders);
    this.#ladders = this.#ms = 0;

    const isRematch = ++this.#heat === this.#nextRematch;
    if (isRematch) this.#nextRematch *= 2;
    const fusedLeads = best.fused <= best.integer;
    this.useFused = fusedLeads !== isRematch;
  }
}
