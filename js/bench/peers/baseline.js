// The baseline: the Wraith SDK's libraries. Stellar's SDK reads the XDR, and noble does the hashes and the curve.
import { ed25519, edwardsToMontgomeryPriv, edwardsToMontgomeryPub, x25519 } from '@noble/curves/ed25519';
import { bytesToNumberLE, equalBytes } from '@noble/curves/utils';
import { sha256 } from '@noble/hashes/sha2';
import { concatBytes, hexToBytes, utf8ToBytes } from '@noble/hashes/utils';
import { StrKey, xdr } from '@stellar/stellar-sdk';

const { Point } = ed25519;
const PUBLIC_TAG = utf8ToBytes('wraith:stellar:view-tag:v2:');
const LEGACY_TAG = utf8ToBytes('wraith:tag:');
const SCALAR = utf8ToBytes('wraith:scalar:');

const hash = (...parts) => sha256(concatBytes(...parts));

const readers = {
  events({ topic, value }) {
    const [address, ephemeral, metadata] = xdr.ScVal.fromXDR(value, 'base64').vec();
    const stealth = () => (topic.length === 3 ? xdr.ScVal.fromXDR(topic[2], 'base64') : address);
    return {
      ephemeral: ephemeral.bytes(),
      tag: metadata.bytes()[0],
      stealthKey: () => stealth().address().accountId().ed25519(),
    };
  },
  decoded: ({ ephemeralPubKey, metadata, stealthAddress }) => ({
    ephemeral: hexToBytes(ephemeralPubKey),
    tag: Number.parseInt(metadata.slice(0, 2), 16),
    stealthKey: () => StrKey.decodeEd25519PublicKey(stealthAddress),
  }),
};

function recipientOf({ metaAddress, viewingKey }) {
  const publicKeys = hexToBytes(metaAddress.slice(-128));
  return {
    metaAddress,
    spending: Point.fromHex(publicKeys.subarray(0, 32)),
    viewing: publicKeys.subarray(32),
    scalar: edwardsToMontgomeryPriv(hexToBytes(viewingKey)),
  };
}

function sharedSecret(recipient, ephemeral) {
  try {
    return x25519.getSharedSecret(recipient.scalar, edwardsToMontgomeryPub(ephemeral));
  } catch {
    return undefined; // Not a usable point, so nobody's payment.
  }
}

/** Returns a function that gives one page's matches. `tag` is public or legacy, and `form` is events or decoded. */
export function createMatcher(keys, tag, form) {
  const recipients = keys.map(recipientOf);
  const read = readers[form];

  function ownedKey(recipient, announced) {
    if (tag === 'public' && hash(PUBLIC_TAG, announced.ephemeral, recipient.viewing)[0] !== announced.tag) return;
    const secret = sharedSecret(recipient, announced.ephemeral);
    if (!secret || (tag === 'legacy' && hash(LEGACY_TAG, secret)[0] !== announced.tag)) return;
    const offset = bytesToNumberLE(hash(SCALAR, secret)) % Point.Fn.ORDER;
    const key = recipient.spending.add(Point.BASE.multiply(offset)).toBytes();
    return equalBytes(key, announced.stealthKey()) ? key : undefined;
  }

  return (page) => {
    const matches = [];
    for (const item of page) {
      const announced = read(item);
      for (const recipient of recipients) {
        const key = ownedKey(recipient, announced);
        if (key)
          matches.push({ metaAddress: recipient.metaAddress, stealthAddress: StrKey.encodeEd25519PublicKey(key) });
      }
    }
    return matches;
  };
}
