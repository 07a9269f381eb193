import { keepAlive } from '../platform.js';
import { Instance } from './instance.js';

const LIFETIME_MS = 100;

/**
 * The instance behind the synchronous functions. Making one for each call would cost
 * far more than the call, so a burst of calls shares one, which is wiped soon after.
 */
export class SharedInstance {
  readonly module: WebAssembly.Module;
  #instance: Instance | undefined;
  /** Wipes `#instance`, LIFETIME_MS after it was made. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(module: WebAssembly.Module) {
    this.module = module;
  }

  /** Returns an instance that lasts until the caller next awaits. */
  get(): Instance {
    if (!this.#instance || this.#instance.wiped) {
      this.wipe();
      this.#instance = new Instance(this.module);
      this.#timer = setTimeout(() => this.wipe(), LIFETIME_MS);
      keepAlive(this.#timer, false);
    }
    return this.#instance;
  }

  wipe(): void {
    clearTimeout(this.#timer);
    this.#instance?.wipe();
    this.#instance = undefined;
  }
}
