// The wallet's accounts. Their names and meta-addresses are saved, and their keys are only ever in memory.
import { useMemo, useState } from 'react';
import type { Identity, Key, Scanner } from 'stealthscan';
import type { Config } from './config';
import { useSaved } from './saved';

interface Label {
  name: string;
  metaAddress: string;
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
export const viewOnly = ({ metaAddress, viewingKey }: Key): Key => ({ metaAddress, viewingKey });

export function useAccounts(scanner: Scanner, demo: Config['demo']) {
  const { value: labels, save, unsaved } = useSaved('accounts', isLabels);
  const [held, setHeld] = useState<readonly Key[]>([]);

  const demos = useMemo(
    () =>
      (demo?.accounts ?? []).map(({ name, signature }): Account => {
        const key = scanner.deriveIdentity(signature);
        return { name, metaAddress: key.metaAddress, key, demo: true };
      }),
    [scanner, demo],
  );
  const accounts = useMemo(
    (): Account[] => [
      ...demos,
      ...(labels ?? []).filter((label) => !find(demos, label)).map((label) => ({ ...label, key: find(held, label) })),
    ],
    [demos, labels, held],
  );
  const keys = useMemo(() => accounts.flatMap(({ key }) => (key ? [viewOnly(key)] : [])), [accounts]);

  /** Adds or unlocks accounts. A known one keeps its name, and its power to spend. */
  function add(added: readonly Key[], name: string): void {
    const next = [...(labels ?? [])];
    for (const key of added) {
      if (find(next, key) || find(demos, key)) continue;
      const given = added.length > 1 ? key.name || (name && `${name} ${next.length + 1}`) : name || key.name;
      next.push({ name: given || `Account ${next.length + 1}`, metaAddress: key.metaAddress });
    }
    save(next);
    setHeld([...held.filter(canSpend), ...added, ...held.filter((key) => !canSpend(key))]);
  }

  function drop({ metaAddress }: Account): void {
    save((labels ?? []).filter((label) => label.metaAddress !== metaAddress));
    setHeld(held.filter((key) => key.metaAddress !== metaAddress));
  }
  return { accounts, keys, add, drop, unsaved };
}

export function find<T extends { metaAddress: string }>(list: readonly T[], like: { metaAddress: string }) {
  return list.find(({ metaAddress }) => metaAddress === like.metaAddress);
}
