// Every row, by the name that --only takes, in the order of docs/performance.md.
// A row takes a Bench, and returns a `title`, a `table` and its `targets`. It may add a `note`, the chart's `bars`,
// and a `summary`: its lines for the page's tables, by the names in harness/report.js.
import { firstVisit } from './first-visit.js';
import { following } from './following.js';
import { inboxInGo, largeInboxes, manyKeys, newestPayment, reopen, sync } from './inbox.js';
import { crowd, flood } from './inbox-cost.js';
import { indexing } from './indexing.js';
import { kernels } from './kernels.js';
import { keys, sharedKeys } from './keys.js';
import { lake, transfers } from './lake.js';
import { scaling } from './resources.js';
import { cold, legacyIn, memory, packs, recipients, rpcIn } from './scans.js';
import { slowLink } from './slow-link.js';
import { commandLine, module, size, sizeByPackage } from './startup.js';
import { pipelined, stream } from './streams.js';
import { webhook } from './webhook.js';

/**
 * `runs` is the default for --runs, and is rationed to keep the whole within a quarter of an hour.
 * Rows that are `idle` hardly use the processor, so they run together.
 */
export const rows = {
  rpc: { measure: rpcIn('Node'), runs: 3 },
  'chromium-rpc': { measure: rpcIn('Chromium'), runs: 1 },
  'firefox-rpc': { measure: rpcIn('Firefox'), runs: 1 },
  memory: { measure: memory, runs: 2 },
  legacy: { measure: legacyIn('Node'), runs: 2 },
  'chromium-legacy': { measure: legacyIn('Chromium'), runs: 2 },
  'firefox-legacy': { measure: legacyIn('Firefox'), runs: 1 },
  cold: { measure: cold, runs: 2 },
  recipients: { measure: recipients, runs: 1 },
  packs: { measure: packs, runs: 2 },
  size: { measure: size, runs: 1 },
  'size-by-package': { measure: sizeByPackage, runs: 1 },
  'first-visit': { measure: firstVisit, runs: 1 },
  module: { measure: module, runs: 7 },
  'command-line': { measure: commandLine, runs: 3 },
  keys: { measure: keys, runs: 1 },
  'shared-keys': { measure: sharedKeys, runs: 2 },
  'slow-link': { measure: slowLink, runs: 1, idle: true },
  index: { measure: indexing, runs: 1 },
  lake: { measure: lake, runs: 1 },
  transfers: { measure: transfers, runs: 1 },
  scaling: { measure: scaling, runs: 1 },
  stream: { measure: stream, runs: 1 },
  pipelined: { measure: pipelined, runs: 1 },
  kernels: { measure: kernels, runs: 1 },
  'inbox-sync': { measure: sync, runs: 1 },
  'inbox-newest': { measure: newestPayment, runs: 1 },
  'inbox-reopen': { measure: reopen, runs: 1 },
  'inbox-large': { measure: largeInboxes, runs: 1 },
  'inbox-keys': { measure: manyKeys, runs: 1 },
  'inbox-flood': { measure: flood, runs: 1 },
  'inbox-crowd': { measure: crowd, runs: 1 },
  'inbox-go': { measure: inboxInGo, runs: 1 },
  following: { measure: following, runs: 1, idle: true },
  webhook: { measure: webhook, runs: 1, idle: true },
};
