// Builds code as a site would ship it.
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { root } from '../../examples/devnet.js';

export const gzipped = (bytes) => gzipSync(bytes, { level: 9 });

/** Returns the files of a production build by Vite, each with its `path`, its gzipped `body`, and `isEntry`. */
export async function bundle(files) {
  const { build } = await import('vite');
  const input = files.map((file) => join(root, 'js', file));
  const { output } = await build({
    root: join(root, 'js'),
    configFile: false,
    logLevel: 'error',
    build: {
      write: false,
      target: 'esnext',
      assetsInlineLimit: 0,
      rolldownOptions: { input, preserveEntrySignatures: 'strict' },
    },
  });
  return output.map(({ fileName, code, source, isEntry }) => ({
    path: `/${fileName}`,
    body: gzipped(code ?? source),
    isEntry,
  }));
}
