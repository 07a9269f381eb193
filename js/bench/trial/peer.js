// Puts a peer's matcher on a source.
import { gather, pages } from '../peers/paging.js';
import { connect } from '../peers/transport.js';

async function open({ chain, source, waitMs }) {
  if (source === 'stream') {
    const announcements = await (await import('./paced.js')).pacedSource(chain, waitMs);
    return () => gather(announcements());
  }
  const transport = source === 'memory' ? await (await import('./memory.js')).replay(chain) : connect(chain.rpc);
  return () => pages(transport, chain);
}

export async function scan(spec, { createMatcher }) {
  const { chain, source } = spec;
  const read = await open(spec);
  const tag = chain.senders === 'legacy' ? 'legacy' : 'public';
  return async () => {
    const start = performance.now();
    const match = createMatcher(chain.keys, tag, source === 'stream' ? 'decoded' : 'events');
    const outcome = { matches: [], announcements: 0 };
    for await (const page of read()) {
      outcome.announcements += page.length;
      outcome.matches.push(...match(page));
      if (outcome.matches.length > 0) outcome.firstMatchMs ??= performance.now() - start;
    }
    return outcome;
  };
}
