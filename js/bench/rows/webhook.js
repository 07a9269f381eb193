// How soon a merchant hears of money, from the command line's own index.
import { median } from '../harness/bench.js';
import { atMost, ms } from '../harness/figures.js';

const LEDGERS = 24;
const FOLLOWERS = { webhook: '`sync --webhook`, of a transfer', inbox: 'an inbox in Node, of an announcement' };

export async function webhook(bench) {
  const live = await bench.chain({ announcements: 1000, interval: '5s' });
  const ledgers = Math.max(Math.ceil(LEDGERS * bench.scale), 6);
  const results = await Promise.all(
    Object.entries(FOLLOWERS).map(async ([follower, name]) => {
      const entry = { contender: 'follow', live, follower, ledgers, once: true };
      const [{ delays }] = (await bench.race({ entry }, { passes: 1 })).entry.passes;
      if (delays.length === 0) throw new Error(`${name} saw nothing`);
      return { name, middle: median(delays), worst: Math.max(...delays) };
    }),
  );
  const [{ middle, worst }] = results;
  return {
    title: 'From a ledger to a webhook',
    table: [
      ['follower', 'hears after: median', 'longest'],
      ...results.map((result) => [result.name, ms(result.middle), ms(result.worst)]),
    ],
    note: `From ${ledgers} ledgers, 5 s apart. The delay counts from when the server first had the ledger.`,
    summary: { inbox: [['From a ledger to a webhook: median; longest', `${ms(middle)}; ${ms(worst)}`]] },
    targets: [atMost('longest delay of a transfer', worst, 3000, ms)],
  };
}
