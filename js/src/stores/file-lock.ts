// Lets one process at a time write a file, since Node has no flock.
//
// A writer puts a claim of its own in the folder FILE.lock, and has the lock if it then finds no other there.
// No name is used twice, so clearing a dead writer's claim can never clear a live one.
import { StoreFailedError } from '../errors.js';
import { builtin } from '../platform.js';

/** A claim this old is dead, even if its process cannot be seen from here or its id has been reused. */
const LEASE_MS = 30_000;
/** How long a writer tries for the lock. It outlasts the claim of any dead writer. */
const PATIENCE_MS = 2 * LEASE_MS;
/** Writers that collide each pause for a random time up to this, so that one of them gets ahead. */
const MAX_PAUSE_MS = 20;

export const codeOf = (thrown: unknown): string | undefined => (thrown as NodeJS.ErrnoException).code;

/** Runs a task under the lock. The task gets the claim's path: an empty file of mode 0600, gone if the lock is lost. */
export async function withLock(
  path: string,
  task: (claim: string) => Promise<void>,
  signal?: AbortSignal,
): Promise<void> {
  const fs = builtin('node:fs/promises');
  const folder = `${path}.lock`;
  const deadline = performance.now() + PATIENCE_MS;
  do {
    const name = `${processSpace()}.${builtin('node:process').pid}.${builtin('node:crypto').randomUUID()}`;
    const claim = `${folder}/${name}`;
    try {
      const hasLock = await stake(folder, name);
      if (hasLock) return await task(claim);
    } finally {
      // Errors here must not fail a write that was made. A claim that stays behind is cleared as dead later.
      await fs.unlink(claim).catch(() => {});
      await fs.rmdir(folder).catch(() => {});
    }
    await builtin('node:timers/promises').setTimeout(Math.random() * MAX_PAUSE_MS);
    signal?.throwIfAborted();
  } while (performance.now() < deadline);
  throw new StoreFailedError(`another process keeps ${path} locked`);
}

/** Runs a task that may outlast a lease, by renewing that. */
export function withLongLock(path: string, signal: AbortSignal, task: () => Promise<void>): Promise<void> {
  const renewing = async (claim: string): Promise<void> => {
    // If the claim is gone, this process was stopped for long, and another has gone ahead.
    const renew = (): unknown =>
      builtin('node:fs/promises')
        .utimes(claim, new Date(), new Date())
        .catch(() => {});
    const renewal = setInterval(renew, LEASE_MS / 3);
    try {
      await task();
    } finally {
      clearInterval(renewal);
    }
  };
  return withLock(path, renewing, signal);
}

/** Makes a claim, and returns whether it is the only live one. */
async function stake(folder: string, name: string): Promise<boolean> {
  const fs = builtin('node:fs/promises');
  await fs.mkdir(folder, 0o700).catch((thrown) => {
    if (codeOf(thrown) !== 'EEXIST') throw thrown;
  });
  try {
    await fs.writeFile(`${folder}/${name}`, '', { flag: 'wx', mode: 0o600 });
    for (const other of await fs.readdir(folder)) {
      if (other === name) continue;
      if (await isLive(folder, other)) return false;
      await fs.unlink(`${folder}/${other}`);
    }
    return true;
  } catch (thrown) {
    // Another writer has just removed its claim or the folder, so this one tries again.
    if (codeOf(thrown) === 'ENOENT') return false;
    throw thrown;
  }
}

/** Says whether a claim's writer may still be at work. A claim is named SPACE.PID.RANDOM. */
async function isLive(folder: string, name: string): Promise<boolean> {
  const { mtimeMs } = await builtin('node:fs/promises').stat(`${folder}/${name}`);
  if (Math.abs(Date.now() - mtimeMs) > LEASE_MS) return false;
  const [space, pid] = name.split('.');
  // A process on another machine or in another container cannot be seen, so only its lease can end its claim.
  if (space !== processSpace()) return true;
  try {
    // Signal 0 sends nothing, and only tests that the process exists.
    return builtin('node:process').kill(Number(pid), 0);
  } catch (thrown) {
    return codeOf(thrown) !== 'ESRCH';
  }
}

let ownSpace: string | undefined;

/** Names the machine or container in which this process's id has its meaning. */
function processSpace(): string {
  ownSpace ??= builtin('node:crypto')
    .createHash('sha256')
    .update(builtin('node:os').hostname() + pidNamespace())
    .digest('hex')
    .slice(0, 16);
  return ownSpace;
}

function pidNamespace(): string {
  try {
    return builtin('node:fs').readlinkSync('/proc/self/ns/pid');
  } catch {
    return '';
  }
}
