// Every row, by the name that --only takes, in the order of docs/performance.md.
// A row takes a Bench, and returns a `title`, a `table`, its `targets`, and perhaps a `note` and the chart's `bars`.
import { following } from './following.js';
import { largeInboxes, manyKeys, newestPayment, reopen, sync } from './inbox.js';
import { indexing } from './indexing.js';
import { kernels } from './kernels.js';
import { lake } from './lake.js';
import { scaling, traffic } from './resources.js';
import { cold, legacy, legacyInChromium, memory, packs, recipients, rpc, rpcInChromium } from './scans.js';
import { slowLink } from './slow-link.js';
import { commandLine, module, size } from './startup.js';
import { pipelined, stream } from './streams.js';

export const rows = {
  rpc,
  memory,
  legacy,
  cold,
  'slow-link': slowLink,
  recipients,
  packs,
  index: indexing,
  'chromium-rpc': rpcInChromium,
  'chromium-legacy': legacyInChromium,
  stream,
  pipelined,
  lake,
  scaling,
  traffic,
  'inbox-sync': sync,
  'inbox-newest': newestPayment,
  'inbox-reopen': reopen,
  'inbox-large': largeInboxes,
  'inbox-keys': manyKeys,
  following,
  kernels,
  module,
  'command-line': commandLine,
  size,
};
