// What an inbox costs when a stranger floods it, and when it has a great many keys.
import { median } from '../harness/bench.js';
import { atMost, count, megabytes, ms, times, under } from '../harness/figures.js';
import { inNode } from '../harness/platforms.js';
import { newStore, paidChain, withNewStore } from './inbox.js';

const ONE_PASS = { passes: 1 };
const LEDGERS_A_DAY = 17_280;
/** Devnet closes ledgers with no announcement of this contract. */
const QUIET_CONTRACT = 'CCJLJ2QRBJAAKIG6ELNQVXLLWMKKWVN5O2FKWUETHZGMPAD4MHK7WVWL';

/** Returns a chain on which every announcement repeats the first that is asked for. */
async function repeatingChain(bench, announcements) {
  const chain = await paidChain(bench, announcements);
  let first;
  return bench.editedChain(chain, (event) => {
    first ??= event;
    return { ...event, topic: first.topic, value: first.value };
  });
}

export async function flood(bench) {
  const METADATA_SIZE = 8192;
  const measure = async (name, chain, payments) => {
    const entry = { name, chain, contender: 'sync', on: withNewStore(inNode), partial: true };
    const { result } = await bench.race({ result: entry }, ONE_PASS);
    const found = result.passes[0].matches.length;
    if (found !== payments) throw new Error(`${name} gave ${found} payments, and not ${payments}`);
    return result;
  };
  const repeat = async (announcements) => {
    const chain = await repeatingChain(bench, announcements);
    return measure(`one address, announced ${count(chain.payments.length)} times`, chain, 1);
  };
  const pay = async (size) => {
    const chain = await paidChain(bench, 2000, { 'metadata-size': size });
    const { length } = chain.payments;
    return measure(`${count(length)} payments, with metadata of size ${count(size)}`, chain, length);
  };
  const repeats = [await repeat(2000), await repeat(20_000)];
  const [light, heavy] = [await pay(1), await pay(METADATA_SIZE)];
  const overhead = (heavy.peakBytes - light.peakBytes) / (heavy.chain.payments.length * METADATA_SIZE);
  return {
    title: "A stranger's flood of an inbox, in Node",
    table: [
      ['flood', 'sync', 'peak memory'],
      ...[...repeats, light, heavy].map((result) => [result.name, ms(result.ms), megabytes(result.peakBytes)]),
    ],
    note: "The store is a file, and the memory is the whole process's.",
    targets: [
      ...repeats.map((result) => under(result.name, result.peakBytes, 100e6, megabytes)),
      atMost('memory for metadata, against its size', overhead, 10, times),
    ],
    summary: { inbox: [[`Memory in Node, with ${repeats[1].name}`, megabytes(repeats[1].peakBytes)]] },
  };
}

export async function crowd(bench) {
  const { keys: all, ...chain } = await bench.chain({
    announcements: 100,
    recipients: bench.scaled(20_000) + 1,
    interval: '1s',
  });
  const [newcomer, ...keys] = all;
  const live = { ...chain, contracts: [QUIET_CONTRACT] };
  const on = (spec) => inNode({ ...spec, store: newStore() });
  const entry = { contender: 'idle', live, newcomer, ledgers: bench.scaled(15, 2), on };
  const results = await bench.race({ one: { ...entry, keys: keys.slice(0, 1) }, many: { ...entry, keys } }, ONE_PASS);
  const [one, many] = Object.values(results).map(({ passes: [pass] }) => ({ ...pass, cpuMs: median(pass.cpuMs) }));
  const figures = ({ cpuMs, bytes, addMs }) => [ms(cpuMs), megabytes(bytes * LEDGERS_A_DAY), ms(addMs)];
  return {
    title: `Following empty ledgers with ${count(keys.length)} keys, against one key, in Node`,
    table: [
      ['keys', 'CPU for a ledger', 'writes a day', 'adding one more key'],
      ['1', ...figures(one)],
      [count(keys.length), ...figures(many)],
    ],
    note: "The store is a file, and a listener takes each snapshot. The CPU time is the whole process's, for the median ledger.",
    targets: [
      atMost('CPU for a ledger', many.cpuMs / one.cpuMs, 2, times),
      atMost('writes', many.bytes / one.bytes, 2, times),
      under('adding one more key', many.addMs, 100, ms),
    ],
    summary: {
      inbox: [
        [
          `Following with ${count(keys.length)} keys: CPU a ledger; writes a day; one more key`,
          figures(many).join('; '),
        ],
      ],
    },
  };
}
