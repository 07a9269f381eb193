// Writing packs, on the command line.
import { command } from '../../examples/devnet.js';
import { count, ms, raceTable, seconds, under } from '../harness/figures.js';
import { inGo } from '../harness/platforms.js';
import { DOWNLOAD, sharing } from './entries.js';

const INDEX = { contender: 'index', on: inGo, command };
const ENGINES = {
  wasm: { ...INDEX, name: 'stealthscan index --engine wasm', engine: 'wasm' },
  native: { ...INDEX, name: 'stealthscan index --engine native', engine: 'native' },
};

export async function indexing(bench) {
  // The first run on a machine compiles the module, and later ones find it cached.
  const small = await bench.chain({ announcements: 100 });
  await bench.race({ first: { ...ENGINES.wasm, chain: small, once: true } }, { passes: 1 });

  const chain = await bench.chain({ announcements: 1_000_000 });
  const results = await bench.race(sharing({ chain }, { ...ENGINES, floor: DOWNLOAD }), { passes: 1 });
  return {
    title: `Indexing ${count(chain.announcements)} announcements from RPC, on the command line`,
    table: raceTable(results, results.floor),
    note: 'Each folder is then scanned, untimed, and must hold every announcement and payment.',
    summary: {
      history: [
        [
          `\`index\` of ${count(chain.announcements)} from RPC`,
          seconds(results.wasm.ms),
          `native ${seconds(results.native.ms)}`,
        ],
      ],
    },
    targets: Object.keys(ENGINES).map((engine) => under(`time, with --engine ${engine}`, results[engine].ms, 4000, ms)),
  };
}
