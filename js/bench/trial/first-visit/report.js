// Each other file here is a whole site's code, which harness/phone-site.js serves.

/** Runs a scan, and posts its outcome back. A page's clock starts at its navigation. */
export async function report(scan) {
  const { chain, reportUrl } = globalThis.trial;
  const outcome = await scan(chain).then(
    (pass) => ({ passes: [{ ...pass, ms: performance.now() }] }),
    (error) => ({ error: String(error) }),
  );
  await fetch(reportUrl, { method: 'POST', mode: 'no-cors', body: JSON.stringify(outcome) });
}
