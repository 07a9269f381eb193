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
  /** The least time that one ladder of each kind has taken, as the mean of a heat. */
  readonly #bestMs = { fused: Infinity, integer: Infinity };
  /** The number of this heat, from 1. */
  #heat = 1;
  /** The next heat that the loser runs. It is a power of two, and greater than `#heat`. */
  #nextRematch = 2;
  /** How many ladders have run in this heat, and how long they took together. */
  #heatLadders = 0;
  #heatMs = 0;

  /** Notes that some ladders have run, and ends the heat if it is full. */
  record(ladders: number, ms: number): void {
    this.#heatLadders += ladders;
    this.#heatMs += ms;
    if (this.#heatLadders < HEAT_SIZE) return;

    const bestMs = this.#bestMs;
    const runner = this.useFused ? 'fused' : 'integer';
    bestMs[runner] = Math.min(bestMs[runner], this.#heatMs / this.#heatLadders);
    this.#heatLadders = 0;
    this.#heatMs = 0;
    this.#heat++;

    const fusedLeads = bestMs.fused <= bestMs.integer;
    if (this.#heat === this.#nextRematch) {
      this.#nextRematch *= 2;
      this.useFused = !fusedLeads;
    } else {
      this.useFused = fusedLeads;
    }
  }
}
