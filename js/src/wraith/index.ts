// The Wraith SDK's API for Stellar, on stealthscan's module. Await `init()` before anything else.
export { SIGNING_MESSAGE as STEALTH_SIGNING_MESSAGE } from '../protocol.js';
export { DEPLOYMENTS, getDeployment, type StellarChainDeployment } from './deployments.js';
export {
  type FetchAnnouncementsOptions,
  fetchAnnouncements,
  fetchAnnouncementsStream,
  RetentionExceededError,
} from './fetch.js';
export { bytesToHex, hexToBytes } from './hex.js';
export { type InitOptions, init } from './init.js';
export {
  ACTIVE_SCHEME_ID,
  checkStealthAddress,
  decodeStealthMetaAddress,
  deriveStealthKeys,
  deriveStealthPrivateScalar,
  encodeStealthMetaAddress,
  generateStealthAddress,
  META_ADDRESS_PREFIX,
  SCHEME_ID,
  SCHEME_ID_V1,
  SCHEME_ID_V2,
  signStellarTransaction,
  signStellarTransaction as signWithScalar,
} from './keys.js';
export { pipeline } from './pipeline.js';
export {
  type StreamOptions,
  scanAnnouncements,
  scanAnnouncementsLegacySharedSecretTag,
  scanAnnouncementsStream,
  scanAnnouncementsStreamSequential,
} from './scan.js';
export * from './steps.js';
export type * from './types.js';
