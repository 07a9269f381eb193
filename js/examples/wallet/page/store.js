// What survives a reload: the checkpoint and the payments. The keys never do.

/** @typedef {Pick<import('stealthscan').Match, 'id' | 'ledger' | 'ledgerClosedAt' | 'stealthAddress' | 'ephemeralPubKey'>} Payment */

export class Store {
  /** @type {Payment[]} */
  payments = [];
  /** @type {string | undefined} */
  checkpoint;
  /** Whether a scan was running. After a reload, it says that the scan was interrupted. */
  scanning = false;
  #name;

  /**
   * Opens the record of one recipient and source. Its name is a hash, since an RPC URL can hold an API key.
   * @param {string[]} scope
   */
  static async open(scope) {
    const hash = await crypto.subtle.digest('SHA-256', new TextEncoder().encode(JSON.stringify(scope)));
    return new Store(`stealthscan-wallet-v1-${btoa(String.fromCharCode(...new Uint8Array(hash)))}`);
  }

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
    try {
      const { payments, checkpoint, scanning } = JSON.parse(localStorage.getItem(name) ?? '');
      if (Array.isArray(payments)) Object.assign(this, { payments, checkpoint, scanning });
    } catch {
      // With no readable record, the scan starts over and finds everything again.
    }
  }

  /**
   * Adds a match, and says whether it is new. A resumed scan may repeat one.
   * @param {import('stealthscan').Match} match
   */
  add({ id, ledger, ledgerClosedAt, stealthAddress, ephemeralPubKey }) {
    if (this.payments.some((payment) => payment.id === id && payment.stealthAddress === stealthAddress)) return false;
    this.payments.push({ id, ledger, ledgerClosedAt, stealthAddress, ephemeralPubKey });
    return true;
  }

  /**
   * One write holds both, so a checkpoint is never stored without the payments that it covers.
   * @param {{ checkpoint?: string, scanning?: boolean }} changes
   */
  save(changes) {
    localStorage.setItem(this.#name, JSON.stringify(Object.assign(this, changes)));
  }

  forget() {
    localStorage.removeItem(this.#name);
  }
}
