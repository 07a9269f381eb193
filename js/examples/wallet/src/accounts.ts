// The wallet's accounts. Their names and meta-addresses are saved, and their keys are only ever in memory.
import { useMemo, useState } from 'react';
import type { Identity, Key, Scanner } from 'stealthscan';
import type { Config } from './config';
import { useSaved } from './saved';

export interface Label {
  name: string;
  metaAddress: string;
  /** A day, as YYYY-MM-DD, or a ledger before which it was never paid. Absent until the user has said. */
  since?: string | undefined;
}

export interface Account extends Label {
  /** Absent while it is locked. */
  key?: Key | Identity | undefined;
  demo?: true;
}

const isLabels = (value: unknown): value is Label[] =>
  Array.isArray(value) &&
  value.every((label) => typeof label?.name === 'string' && typeof label.metaAddress === 'string');

export const canSpend = (key: Account['key']): key is Identity => key !== undefined && 'spendingScalar' in key;

/** All that scanning needs. */
export const viewOnly = ({ metaAddress, viewingKey }: Key, since?: string): Key => ({ metaAddress, viewingKey, since });

export function find<T extends { metaAddress: string }>(list: readonly T[], like: { metaAddress: string }) {
  return list.find(({ metaAddress }) => metaAddress === like.metaAddress);
}

const isTaken = (labels: readonly Label[], name: string): boolean =>
  labels.some((label) => label.name.toLowerCase() === name.toLowerCase());

/** Returns the name that was wished for, with a number if that is taken. With no wish, it is a numbered Account. */
function freeName(labels: readonly Label[], wished: string | undefined): string {
  if (wished && !isTaken(labels, wished)) return wished;
  for (let number = wished ? 2 : 1; ; number++) {
    const name = `${wished || 'Account'} ${number}`;
    if (!isTaken(labels, name)) return name;
  }
}

export function useAccounts(scanner: Scanner, demo: Config['demo']) {
  const { value, save, unsaved } = useSaved('accounts', isLabels);
  const labels = useMemo(() => value ?? [], [value]);
  const [held, setHeld] = useState<readonly Key[]>([]);

  const demos = useMemo(
    () =>
      (demo?.accounts ?? []).map(({ name, signature, since }): Account => {
        const key = scanner.deriveIdentity(signature);
        return { name, since, metaAddress: key.metaAddress, key, demo: true };
      }),
    [scanner, demo],
  );
  const accounts = useMemo(
    (): Account[] => [
      ...demos,
      ...labels.filter((label) => !find(demos, label)).map((label) => ({ ...label, key: find(held, label) })),
    ],
    [demos, labels, held],
  );
  const keys = useMemo(() => accounts.flatMap(({ key, since }) => (key ? [viewOnly(key, since)] : [])), [accounts]);

  /** Adds or unlocks accounts. A known one keeps its name, and its power to spend. */
  function add(added: readonly Key[], name: string): void {
    const next = [...labels];
    for (const { metaAddress, name: ownName, since } of added) {
      const known = [...demos, ...next];
      if (find(known, { metaAddress })) continue;
      const wished = added.length > 1 ? ownName || name : name || ownName;
      next.push({ name: freeName(known, wished), metaAddress, since: since?.toString() });
    }
    save(next);
    setHeld([...held.filter(canSpend), ...added, ...held.filter((key) => !canSpend(key))]);
  }

  function edit({ name, metaAddress, since }: Label): void {
    const others = accounts.filter((account) => account.metaAddress !== metaAddress);
    if (!name) throw new Error('Give it a name.');
    if (isTaken(others, name)) throw new Error(`Another account is called ${name}.`);
    save(labels.map((label) => (label.metaAddress === metaAddress ? { name, metaAddress, since } : label)));
  }

  function drop({ metaAddress }: Account): void {
    save(labels.filter((label) => label.metaAddress !== metaAddress));
    setHeld(held.filter((key) => key.metaAddress !== metaAddress));
  }
  return { accounts, keys, add, edit, drop, unsaved };
}
