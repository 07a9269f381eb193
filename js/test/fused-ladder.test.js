// Which ladder runs. The conformance suite, in Go, checks the fused one's answers in browsers.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setFlagsFromString } from 'node:v8';
import { createScanner } from 'stealthscan';
import { LadderRace } from '../dist/engine/ladder-race.js';
import { chainFor, ids, root } from './support/helpers.js';

/** Returns which ladder ran each of 100 heats, given what one costs in each. */
function heats(costOf) {
  const race = new LadderRace();
  let ran = '';
  for (let heat = 1; heat <= 100; heat++) {
    const ladder = race.useFused ? 'F' : 'i';
    for (let batch = 0; batch < 4; batch++) race.record(64, 64 * costOf(ladder, heat));
    ran += ladder;
  }
  return ran;
}

const heatsOf = (ladder, ran) => [...ran].flatMap((which, i) => (which === ladder ? [i + 1] : []));

test('the slower ladder runs only its trials', () => {
  const fusedIsFaster = heats((ladder) => (ladder === 'F' ? 24 : 35));
  assert.deepEqual(heatsOf('i', fusedIsFaster), [1, 4, 8, 16, 32, 64]);
  const fusedIsSlower = heats((ladder) => (ladder === 'F' ? 54 : 35));
  assert.deepEqual(heatsOf('F', fusedIsSlower), [2, 4, 8, 16, 32, 64]);
});

test('a cold start or a disturbed heat does not decide the race', () => {
  const ran = heats((ladder, heat) => (heat === 2 || heat === 30 ? 200 : ladder === 'F' ? 24 : 35));
  assert.deepEqual(heatsOf('i', ran), [1, 3, 8, 16, 32, 64]);
});

const bytes = readFileSync(`${root}wasm/stealthscan.wasm`);
const hasRelaxedSimd = () =>
  WebAssembly.validate(WebAssembly.Module.customSections(new WebAssembly.Module(bytes), 'fused')[0]);

/** Scans scheme 1 with the ladders taking turns, checks the matches, and returns how often the side module ran. */
async function fusedCalls(t, module, alter = {}) {
  t.mock.method(LadderRace.prototype, 'record', function takeTurns() {
    this.useFused = !this.useFused;
  });
  let calls = 0;
  const { Instance } = WebAssembly;
  t.after(() => {
    WebAssembly.Instance = Instance;
  });
  WebAssembly.Instance = class {
    constructor(...args) {
      const { exports } = new Instance(...args);
      const ladder = (address) => exports.ladder(address, calls++);
      this.exports = exports.ladder ? { ...exports, ladder, ...alter } : exports;
    }
  };
  const { payments, options } = await chainFor(t, { announcements: 1200, payments: 40, senders: 'legacy' });
  const scanner = await createScanner({ module });
  const matches = [];
  for await (const match of scanner.scan(options)) matches.push(match);
  await scanner.close();
  assert.deepEqual(ids(matches), ids(payments));
  return calls;
}

test('an engine without relaxed SIMD scans on the integer ladder', { skip: hasRelaxedSimd() }, async (t) => {
  assert.equal(await fusedCalls(t, bytes), 0);
});

test('with relaxed SIMD', async (t) => {
  if (!hasRelaxedSimd()) setFlagsFromString('--experimental-wasm-relaxed-simd');
  await t.test('a multiply-add that is not fused is never used', async (t) => {
    assert.equal(await fusedCalls(t, bytes, { is_fused: () => 0 }), 0);
  });
  await t.test('a module that has lost its custom section still scans', async (t) => {
    const renamed = Buffer.from(bytes);
    renamed.write('other', bytes.lastIndexOf('fused\0asm'));
    assert.equal(await fusedCalls(t, renamed), 0);
  });
  await t.test('a compiled module brings its side module, and both ladders run', async (t) => {
    const pairs = await fusedCalls(t, structuredClone(new WebAssembly.Module(bytes)));
    assert.ok(pairs > 0 && pairs < 600, `${pairs} pairs`);
  });
});
