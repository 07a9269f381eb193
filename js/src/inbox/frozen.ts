// Immutable JSON values that keep their identity while they are unchanged.

const isObject = (value: unknown): value is object => typeof value === 'object' && value !== null;

export function deepFreeze<T>(value: T): T {
  if (!isObject(value)) return value;
  const parts = Array.isArray(value) ? value : Object.values(value);
  for (const part of parts) deepFreeze(part);
  return Object.freeze(value);
}

/** Returns `old` if `fresh` equals it. Otherwise it freezes `fresh`, with those parts of `old` that still hold. */
export function reuse<T>(old: T | undefined, fresh: T): T {
  if (!isObject(old) || !isObject(fresh)) return deepFreeze(fresh);
  let same = Object.keys(old).length === Object.keys(fresh).length;
  for (const name in fresh) {
    fresh[name] = reuse(old[name], fresh[name]);
    if (fresh[name] !== old[name]) same = false;
  }
  return same ? old : Object.freeze(fresh);
}
