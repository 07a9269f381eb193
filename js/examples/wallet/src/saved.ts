import { useEffect, useState } from 'react';

export const savedKey = (name: string): string => `wallet.v1.${name}`;

export function readSaved<T>(key: string, isValid: (value: unknown) => value is T): T | undefined {
  try {
    const value: unknown = JSON.parse(localStorage.getItem(key) ?? '');
    return isValid(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/**
 * A preference that survives a reload, and that tabs share. Never give it a key.
 * If it cannot be written, it holds for this page, and `unsaved` is set.
 */
export function useSaved<T>(name: string, isValid: (value: unknown) => value is T) {
  const key = savedKey(name);
  const [value, setValue] = useState(() => readSaved(key, isValid));
  const [unsaved, setUnsaved] = useState(false);

  useEffect(() => {
    const follow = (event: StorageEvent) => event.key === key && setValue(readSaved(key, isValid));
    addEventListener('storage', follow);
    return () => removeEventListener('storage', follow);
  }, [key, isValid]);

  function save(next: T): void {
    setValue(next);
    try {
      localStorage.setItem(key, JSON.stringify(next));
      setUnsaved(false);
    } catch {
      setUnsaved(true);
    }
  }
  return { value, save, unsaved };
}
