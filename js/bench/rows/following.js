// What following the chain costs a server, and how soon it shows a payment.
import { median } from '../harness/bench.js';
import { atMost, count, ms } from '../harness/figures.js';

const DAY_MS = 86_400_000;
const LEDGERS = 12;
/** Devnet puts a payment in every third ledger. */
const LEDGERS_A_PAYMENT = 3;
const FOLLOWERS = { inbox: 'an inbox', scan: 'a scan with `follow`' };

export async function following(bench) {
  const live = await bench.chain({ announcements: 1000, interval: '5s' });
  const payments = Math.ceil((LEDGERS * bench.scale) / LEDGERS_A_PAYMENT);
  const ledgers = payments * LEDGERS_A_PAYMENT;
  // They only wait, so they can run together.
  const results = await Promise.all(
    Object.entries(FOLLOWERS).map(async ([follower, name]) => {
      const entry = { contender: 'follow', live, follower, ledgers, once: true };
      const [{ ms, requests, delays }] = (await bench.race({ entry }, { passes: 1 })).entry.passes;
      if (delays.length !== payments) throw new Error(`${name} saw ${delays.length} of ${payments} payments`);
      return { name, daily: (requests * DAY_MS) / ms, middle: median(delays), worst: Math.max(...delays) };
    }),
  );
  return {
    title: 'Following the chain, in Node',
    table: [
      ['follower', 'requests a day', 'a payment is seen after: median', 'longest'],
      ...results.map(({ name, daily, middle, worst }) => [name, count(daily), ms(middle), ms(worst)]),
    ],
    note: `From ${ledgers} ledgers, 5 s apart. The delay counts from when the server first had the ledger.`,
    summary: {
      inbox: [['Following: requests a day; longest delay', `${count(results[0].daily)}; ${ms(results[0].worst)}`]],
    },
    targets: results.flatMap(({ name, daily, worst }) => [
      atMost(`requests a day, of ${name}`, daily, 57_500, count),
      atMost(`longest delay of a payment, in ${name}`, worst, 2000, ms),
    ]),
  };
}
