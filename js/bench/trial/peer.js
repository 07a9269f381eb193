// Puts a peer's matcher on a source.
import { gather, pages, scanPages } from '../peers/paging.js';
import { connect } from '../peers/transport.js';

const tagOf = (chain) => (chain.senders === 'legacy' ? 'legacy' : 'public');

/** Returns the function to time, for a `scan` that takes a transport. */
async function over({ chain, source }, scan) {
  const transport = source === 'memory' ? await (await import('./memory.js')).replay(chain, scan) : connect(chain.rpc);
  return async () => {
    const start = performance.now();
    const { firstMatchAt, ...outcome } = await scan(transport);
    return { ...outcome, firstMatchMs: firstMatchAt - start };
  };
}

export async function scan(spec, { createMatcher }) {
  const { chain, source, waitMs } = spec;
  const matcher = (form) => createMatcher(chain.keys, tagOf(chain), form);
  if (source !== 'stream') return over(spec, (transport) => scanPages(pages(transport, chain), matcher('events')));
  const announcements = await (await import('./paced.js')).pacedSource(chain, waitMs);
  return () => scanPages(gather(announcements()), matcher('decoded'));
}

export async function scanInParallel(spec) {
  const { learn, scanSpans, split } = await import('../peers/parallel.js');
  const { rpc, keys, contracts } = spec.chain;
  const jobFor = (facts) => ({
    chain: { rpc, keys, contracts, pageLimit: facts.pageLimit },
    tag: tagOf(spec.chain),
    spans: split(facts, spec.concurrency),
  });
  if (spec.learns) {
    return over(spec, async (transport) => scanSpans(transport, jobFor(await learn(transport, spec.chain))));
  }
  const job = jobFor(spec.chain);
  if (!spec.workers) return over(spec, (transport) => scanSpans(transport, job));
  const share = await (await import('../peers/workers.js')).startWorkers(spec.workers);
  return () => share(job);
}
