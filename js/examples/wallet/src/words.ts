// Says an inbox's state in a person's words. It goes by codes, and keeps the library's message as a detail.
import { type InboxWarning, type Recipient, type Snapshot, StealthscanError } from 'stealthscan';

export interface Notice {
  text: string;
  detail?: string | undefined;
}

export interface Status {
  tone: 'good' | 'busy' | 'bad';
  text: string;
}

type Spans = Recipient['covered'];

const MOST_LAG_MS = 10 * 60_000;
const RETRYING = 'Your saved payments are safe, and the wallet will keep trying.';
const NEW_STORE = 'To start afresh, give the store a new name under Network. The old one is kept.';

const sentences: Partial<Record<string, string>> = {
  module_load: 'The wallet could not load its scanner, stealthscan.wasm. Saved payments are safe.',
  unsupported: 'This browser lacks or forbids something that the wallet needs.',
  store_failed:
    'The wallet has stopped, because this browser’s storage is full, blocked or was cleared. Free some space or allow storage, then try again.',
  invalid_store: `The saved payments cannot be read, and are left as they are. ${NEW_STORE}`,
  chain_reset: `The network has started over, so these payments are from its old chain. ${NEW_STORE}`,
  wrong_network: 'A server is on another network. Your saved payments are safe. Check the settings under Network.',
  refused: 'A server turned the wallet away. Your saved payments are safe. Check its URL under Network.',
  announcer_missing: 'The contract does not exist on this network, so no payment can be found. Check it under Network.',
  no_progress: `The network is not answering. ${RETRYING}`,
  chain_silent: 'The server has had no new ledger for a while, so newer payments may be missing.',
  transfers_behind: 'The index of transfers has fallen behind, so the newest amounts are missing.',
  transfers_missing: 'The index of transfers lacks some ledgers, so some amounts may be missing.',
};

const dates = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const formatTime = (time: string): string => dates.format(new Date(time));

export const count = (number: number, noun: string): string =>
  `${number.toLocaleString()} ${noun}${number === 1 ? '' : 's'}`;

export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String((error as Error | undefined)?.message ?? error);
  return message.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

export function explainError(error: unknown): Notice {
  const text = error instanceof StealthscanError && sentences[error.code];
  if (text) return { text, detail: messageOf(error) };
  return { text: messageOf(error), detail: error instanceof Error && error.cause ? messageOf(error.cause) : undefined };
}

export function explainWarning({ code, message }: InboxWarning): Notice {
  return { text: sentences[code] ?? 'A server is having trouble. The wallet carries on.', detail: message };
}

/** The inbox warns only once a server has stood still for a while. A newest ledger that is old shows that at once. */
export function explainLag({ tip, state }: Snapshot): string | undefined {
  // While it syncs, the tip may still be that of the last visit.
  const isCurrent = state === 'synced' || state === 'incomplete';
  if (!isCurrent || !tip?.time || Date.now() - Date.parse(tip.time) < MOST_LAG_MS) return undefined;
  return `The server’s newest ledger is from ${formatTime(tip.time)}, so later payments are missing. Choose another under Network, unless this device’s clock is wrong.`;
}

interface Situation {
  snapshot: Snapshot | undefined;
  error: unknown;
  hasNetwork: boolean;
  hasKeys: boolean;
}

export function statusOf({ snapshot, error, hasNetwork, hasKeys }: Situation): Status {
  if (error) return { tone: 'bad', text: 'Stopped' };
  if (!hasNetwork) return { tone: 'bad', text: 'No network is chosen' };
  if (!hasKeys) return { tone: 'bad', text: 'No account is open' };
  if (!snapshot?.recipients.length) return { tone: 'busy', text: 'Opening' };
  const { state, progress, warnings } = snapshot;
  const warns = (code: string) => warnings.some((warning) => warning.code === code);
  if (state === 'offline' || warns('no_progress')) return { tone: 'bad', text: 'Offline, and retrying' };
  if (warns('announcer_missing')) return { tone: 'bad', text: 'Wrong contract' };
  if (warns('chain_silent') || explainLag(snapshot)) return { tone: 'bad', text: 'The server may be behind' };
  if (state === 'syncing') return { tone: 'busy', text: progress > 0 ? 'Checking ledgers' : 'Connecting' };
  if (state === 'incomplete') return { tone: 'bad', text: 'Some history is missing' };
  if (warns('transfers_behind')) return { tone: 'bad', text: 'Amounts are behind' };
  if (warns('start_unknown')) return { tone: 'bad', text: 'Older history is unchecked' };
  return { tone: 'good', text: 'Up to date' };
}

function formatSpans(spans: Spans): string {
  const format = ([from, to]: Spans[number]) => `${from.toLocaleString()} to ${to.toLocaleString()}`;
  if (spans.length <= 3) return spans.map(format).join(' and ');
  return `${spans.slice(-1).map(format)} and ${count(spans.length - 1, 'earlier range')}`;
}

const intersect = (some: Spans, others: Spans): Spans =>
  some
    .flatMap(([from, to]) => others.map(([start, end]) => [Math.max(from, start), Math.min(to, end)] as const))
    .filter(([from, to]) => from <= to);

/** Names the ledgers that are covered for every one of some recipients. */
export function coverageOf(recipients: readonly Recipient[], tip: Snapshot['tip']): string {
  const spans = recipients.length > 0 ? recipients.map(({ covered }) => covered).reduce(intersect) : [];
  if (spans.length === 0) return `No ledger has been checked${recipients.length > 1 ? ' for every account' : ''} yet.`;
  const until = tip?.time && tip.ledger === spans.at(-1)?.[1] ? `, up to ${formatTime(tip.time)}` : '';
  return `Checked ledgers ${formatSpans(spans)}${until}.`;
}

export function explainGaps({ gaps, gapTimes }: Recipient): string {
  const times = gapTimes?.map(([from, to]) => `from about ${formatTime(from)} to ${formatTime(to)}`).join(' and ');
  return `No server has ledgers ${formatSpans(gaps)}${times ? `, ${times}` : ''}, so payments made then are not shown. The rest are safe. To check those, add packs under Network.`;
}

export function explainUnchecked(name: string, { coveredSince }: Recipient): string {
  const start = coveredSince ? formatTime(coveredSince) : 'the server’s oldest ledger';
  return `Nothing before ${start} has been checked for ${name}, since no server has that. If it was paid earlier, add packs under Network.`;
}
