// Immutable JSON values that keep their identity while they are unchanged.

export function deepFreeze<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  for (const part of Array.isArray(value) ? value : Object.values(value)) deepFreeze(part);
  return Object.freeze(value);
}

/** Returns `old` if `fresh` equals it. Otherwise it freezes `fresh`, with those parts of `old` that still hold. */
export function reuse<T>(old: T | undefined, fresh: T): T {
  if (typeof old !== 'object' || typeof fresh !== 'object' || !old || !fresh) return deepFreeze(fresh);
  let same = Object.keys(old).length === Object.keys(fresh).length;
  for (const name in fresh) {
    fresh[name] = reuse(old[name], fresh[name]);
    same &&= fresh[name] === old[name];
  }
  return same ? old : Object.freeze(fresh);
}
