// Turns the module's reports into this package's errors and warnings.
import {
  BadDataError,
  ChainResetError,
  ClosedError,
  EngineError,
  type ErrorDetails,
  InvalidArgumentError,
  InvalidCheckpointError,
  InvalidKeyError,
  InvalidStoreError,
  MissingLedgersError,
  NotRetainedError,
  RefusedError,
  StalledError,
  type StealthscanError,
  StoreFailedError,
  WrongNetworkError,
} from './errors.js';

/** The module's JSON for an error or a warning. */
export type Report = ErrorDetails & { code: string; message: string; remedy?: string };

/** Makes the error for a report. A scan and an inbox each have one, since their remedies name different options. */
export type ErrorMaker = (report: Report) => StealthscanError;

type ErrorClass = new (message: string, details: ErrorDetails) => StealthscanError;

const classByCode: Partial<Record<string, ErrorClass>> = {
  invalid_argument: InvalidArgumentError,
  invalid_key: InvalidKeyError,
  invalid_checkpoint: InvalidCheckpointError,
  invalid_store: InvalidStoreError,
  store_failed: StoreFailedError,
  wrong_network: WrongNetworkError,
  chain_reset: ChainResetError,
  not_retained: NotRetainedError,
  missing_ledgers: MissingLedgersError,
  refused: RefusedError,
  stalled: StalledError,
  bad_data: BadDataError,
  closed: ClosedError,
};

/** The words for each remedy that the module can name. The host words them, because only it knows its options. */
type Remedies = Partial<Record<string, string>>;

const scanRemedies: Remedies = {
  add_history:
    'For older ledgers, give `packs`. To take whatever the sources hold, give `fromEarliest` in place of the start',
  write_date: 'If that was meant as a date, give it as a Date, in `fromTime` or `toTime`',
  allow_longer: 'A longer `timeoutMs` may help',
  trust_issuer: 'To trust a private issuer, name its certificate in NODE_EXTRA_CA_CERTS',
  start_afresh: 'To start afresh, scan with no `checkpoint`',
};

const inboxRemedies: Remedies = {
  ...scanRemedies,
  add_history: 'For those ledgers, give `packs`. If `since` was a mistake, give another to rescan()',
  give_birthday:
    'Give `add` the `since` at which the key was made. That ends this warning, or shows what is missing as a gap',
  write_date: 'If that was meant as a date, give `since` a Date',
  start_afresh: 'To start afresh, use a new store, and keep the old one',
  match_networks: 'Use a source for that network, or another store',
};

function withRemedy({ message, remedy = '' }: Report, remedies: Remedies): string {
  return remedies[remedy] ? `${message}. ${remedies[remedy]}` : message;
}

export const scanMessage = (report: Report): string => withRemedy(report, scanRemedies);
export const inboxMessage = (report: Report): string => withRemedy(report, inboxRemedies);

function errorOf(report: Report, message: string): StealthscanError {
  const errorClass = classByCode[report.code] ?? EngineError;
  return new errorClass(message, report);
}

export const scanError: ErrorMaker = (report) => errorOf(report, scanMessage(report));
export const inboxError: ErrorMaker = (report) => errorOf(report, inboxMessage(report));
