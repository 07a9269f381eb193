// The tuned peer's readers. They decode only the characters that they need, straight into libsodium's memory.

const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const BASE64 = digitValues('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/');
const HEX = digitValues('0123456789abcdef');

// Where the fields lie in the XDR, when every address in it is an account.
const VALUE_ADDRESS = 24;
const VALUE_EPHEMERAL = 64;
const VALUE_TAG = 104;
const TOPIC_ADDRESS = 12;

function digitValues(alphabet) {
  const values = new Uint8Array(128);
  for (let i = 0; i < alphabet.length; i++) values[alphabet.charCodeAt(i)] = i;
  return values;
}

/** The three bytes that base64 text holds from `offset`, a multiple of three. */
function triple(text, offset) {
  const at = (offset / 3) * 4;
  return (
    (BASE64[text.charCodeAt(at)] << 18) |
    (BASE64[text.charCodeAt(at + 1)] << 12) |
    (BASE64[text.charCodeAt(at + 2)] << 6) |
    BASE64[text.charCodeAt(at + 3)]
  );
}

function copyTriples(text, offset, count, out, at) {
  for (let i = 0; i < 3 * count; i += 3) {
    const bytes = triple(text, offset + i);
    out[at + i] = bytes >> 16;
    out[at + i + 1] = bytes >> 8;
    out[at + i + 2] = bytes;
  }
}

const hexByte = (text, at) => (HEX[text.charCodeAt(at)] << 4) | HEX[text.charCodeAt(at + 1)];
const announcedKey = new Uint8Array(33);

export const readers = {
  events: {
    tag: ({ value }) => triple(value, VALUE_TAG - 2) & 255,
    copyEphemeral({ value }, out, at) {
      const first = triple(value, VALUE_EPHEMERAL - 1);
      out[at] = first >> 8;
      out[at + 1] = first;
      copyTriples(value, VALUE_EPHEMERAL + 2, 10, out, at + 2);
    },
    pays({ topic, value }, key) {
      if (topic.length === 3) copyTriples(topic[2], TOPIC_ADDRESS, 11, announcedKey, 0);
      else copyTriples(value, VALUE_ADDRESS, 11, announcedKey, 0);
      return key.every((byte, i) => byte === announcedKey[i]);
    },
  },
  decoded: {
    tag: ({ metadata }) => hexByte(metadata, 0),
    copyEphemeral({ ephemeralPubKey }, out, at) {
      for (let i = 0; i < 32; i++) out[at + i] = hexByte(ephemeralPubKey, 2 * i);
    },
    pays: ({ stealthAddress }, key) => stealthAddress === accountAddress(key),
  },
};

/** The G… strkey: a version byte, the key and a CRC-16, in base32. */
export function accountAddress(key) {
  const bytes = [6 << 3, ...key];
  let crc = 0;
  for (const byte of bytes) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  bytes.push(crc & 255, crc >> 8, 0);
  let address = '';
  for (let bit = 0; bit < 35 * 8; bit += 5) {
    address += BASE32[(((bytes[bit >> 3] << 8) | bytes[(bit >> 3) + 1]) >> (11 - (bit & 7))) & 31];
  }
  return address;
}
