/** This package's version, as the module's `version` export gives it. See internal/release. */
export const RELEASE = 3_000;

/** Writes a version as MAJOR.MINOR.PATCH. In the number, each part has three decimal digits. */
export const releaseName = (number: number): string =>
  [1e6, 1e3, 1].map((unit) => Math.floor(number / unit) % 1000).join('.');
