// Maps a page's Edwards keys to X25519's curve with one inversion. libsodium's own map costs more than the X25519.

const BITS = 255n;
const LOW = (1n << BITS) - 1n;
const P = LOW - 18n;

/** Folding twice is cheaper than a division, and keeps the product near 255 bits. */
function multiply(a, b) {
  const wide = a * b;
  const folded = (wide & LOW) + 19n * (wide >> BITS);
  return (folded & LOW) + 19n * (folded >> BITS);
}

function invert(value) {
  let [a, b, x, y] = [value % P, P, 1n, 0n];
  while (a > 1n) {
    const quotient = b / a;
    [a, b, x, y] = [b - quotient * a, a, y - quotient * x, x];
  }
  return x < 0n ? x + P : x;
}

/** Replaces `count` keys in memory with u = (1 + y) / (1 − y). */
export function toMontgomery(view, address, count) {
  const ys = [];
  const denominators = [];
  const products = [];
  let product = 1n;
  for (let i = 0; i < count; i++) {
    let y = 0n;
    for (let word = 3; word >= 0; word--) y = (y << 64n) | view.getBigUint64(address + 32 * i + 8 * word, true);
    y &= LOW;
    // A zero would spoil the whole page.
    const denominator = y > 1n && y < P ? P + 1n - y : 1n;
    ys.push(y);
    denominators.push(denominator);
    products.push(product);
    product = multiply(product, denominator);
  }
  let inverse = invert(product);
  for (let i = count - 1; i >= 0; i--) {
    let u = multiply(multiply(inverse, products[i]), 1n + ys[i]);
    if (u >= P) u -= P;
    inverse = multiply(inverse, denominators[i]);
    for (let word = 0; word < 4; word++, u >>= 64n) view.setBigUint64(address + 32 * i + 8 * word, u, true);
  }
}
