// Spreads the jobs of a scanner's scans and inboxes over its workers.
import type { JobListener, Matcher } from '../driver/matcher.js';
import { EngineError } from '../errors.js';
import type { FromWorker } from './messages.js';
import { Thread } from './thread.js';

/** A worker needs jobs in hand to stay busy while this thread is decoding. */
const JOBS_PER_WORKER = 4;
/** How long `close` waits for a worker to wipe its memory. */
const EXIT_GRACE_MS = 1000;

/** One scan's or inbox's use of the workers. */
interface Session {
  listener: JobListener;
  /** The workers that hold its keys, with how many of its jobs each has. */
  jobs: Map<Thread, number>;
}

export class WorkerPool {
  readonly size: number;
  /** The open sessions, by number. */
  readonly #sessions = new Map<number, Session>();
  /** There are always `size` of them. A dead one stays until the next session opens. */
  #threads: Thread[];
  /** Set by `ready`, and kept for the workers that replace dead ones. */
  #module: WebAssembly.Module | undefined;
  /** No number is used twice, so a late result cannot reach a newer session. */
  #nextSession = 0;

  constructor(size: number) {
    this.size = size;
    this.#threads = Array.from({ length: size }, () => this.#spawn());
  }

  /** Gives the workers the module, and throws if one cannot start. */
  async ready(module: WebAssembly.Module): Promise<void> {
    this.#module = module;
    await Promise.all(this.#threads.map((thread) => thread.ask({ type: 'load', module }, 'loaded')));
    this.#requireAlive();
  }

  /** Opens a session on every worker, after replacing any that died. */
  matcher(listener: JobListener): Matcher {
    this.#threads = this.#threads.map((thread) => (thread.death === undefined ? thread : this.#respawn()));
    this.#requireAlive();
    const session = this.#nextSession++;
    const threads = this.#threads;
    const jobs = new Map(threads.map((thread) => [thread, 0]));
    this.#sessions.set(session, { listener, jobs });
    for (const thread of threads) thread.post({ type: 'open', session });
    return {
      capacity: JOBS_PER_WORKER * threads.length,
      run(job, payload) {
        const thread = threads.reduce((idlest, other) => (other.jobs < idlest.jobs ? other : idlest));
        countJobs(jobs, thread, 1);
        thread.post({ type: 'job', session, job, payload }, payload.buffer);
      },
      changeKeys(name, arg, input) {
        for (const thread of threads) {
          // Transferring a copy leaves no stray one in the message queue.
          const copy = input.slice();
          thread.post({ type: 'keys', session, name, arg, input: copy }, copy.buffer);
        }
      },
      close: () => {
        this.#sessions.delete(session);
        for (const [thread, held] of jobs) {
          countJobs(jobs, thread, -held);
          thread.post({ type: 'close', session });
        }
      },
    };
  }

  async close(): Promise<void> {
    const terminate = () => {
      for (const thread of this.#threads) thread.terminate('the scanner was closed');
    };
    const timer = setTimeout(terminate, EXIT_GRACE_MS);
    const mayHoldKeys = this.#nextSession > 0;
    if (mayHoldKeys) await Promise.all(this.#threads.map((thread) => thread.ask({ type: 'exit' }, 'exited')));
    clearTimeout(timer);
    terminate();
  }

  #requireAlive(): void {
    const death = this.#threads.find((thread) => thread.death !== undefined)?.death;
    if (death !== undefined) {
      throw new EngineError(`a worker could not start: ${death}. Pass workers: 0 to scan on this thread`);
    }
  }

  #spawn(): Thread {
    const thread: Thread = new Thread(
      (message) => this.#receive(thread, message),
      (reason) => this.#failSessionsOf(thread, reason),
    );
    return thread;
  }

  #failSessionsOf(thread: Thread, reason: string): void {
    for (const { listener, jobs } of this.#sessions.values()) {
      if (jobs.has(thread)) {
        listener.failed(new EngineError(`a worker died: ${reason}. The next scan or inbox replaces it`));
      }
    }
  }

  #respawn(): Thread {
    const thread = this.#spawn();
    thread.post({ type: 'load', module: this.#module as WebAssembly.Module });
    return thread;
  }

  #receive(thread: Thread, message: FromWorker): void {
    if (!('session' in message)) return;
    const session = this.#sessions.get(message.session);
    if (!session) return;
    if (message.type === 'failed') {
      session.listener.failed(new EngineError(message.message));
    } else {
      countJobs(session.jobs, thread, -1);
      session.listener.done(message.job, message.result, message.durationMs);
    }
  }
}

/** Changes how many jobs a worker holds, both in one session's count and in the worker's total. */
function countJobs(jobs: Session['jobs'], thread: Thread, change: number): void {
  jobs.set(thread, (jobs.get(thread) ?? 0) + change);
  thread.jobs += change;
  thread.watch();
}
