// Installs js/package.json's tools, unless they are newer than its lock file.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const folder = new URL('..', import.meta.url);
const modified = (path) => statSync(new URL(path, folder), { throwIfNoEntry: false })?.mtimeMs ?? 0;

if (modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  execSync('npm ci --no-audit --no-fund', { cwd: folder, stdio: 'inherit' });
}
