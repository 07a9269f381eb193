export { SIGNING_MESSAGE as STEALTH_SIGNING_MESSAGE } from '../protocol.js';
export { type FetchAnnouncementsOptions, fetchAnnouncementsStream, RetentionExceededError } from './fetch.js';
export { type InitOptions, init } from './init.js';
export { checkStealthAddress, decodeStealthMetaAddress, deriveStealthKeys, deriveStealthPrivateScalar, encodeStealthMetaAddress, generateStealthAddress, signStellarTransaction, } from './keys.js';
export { pipeline } from './pipeline.js';
export { type StreamOptions, scanAnnouncements, scanAnnouncementsLegacySharedSecretTag, scanAnnouncementsStream, scanAnnouncementsStreamSequential, } from './scan.js';
export type * from './types.js';
