// Derives from js/dist the two forms of the package that some tools need. A browser loads neither.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';

const dist = new URL('../dist/', import.meta.url);
const read = (path) => readFileSync(new URL(path, dist), 'utf8');

function write(path, text) {
  mkdirSync(new URL(`${posix.dirname(path)}/`, dist), { recursive: true });
  writeFileSync(new URL(path, dist), text);
}

function asCommonJs(path) {
  const compilerOptions = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022 };
  // The URL of the original, from which the module and the worker are found.
  const url = `new URL('${posix.relative(posix.dirname(`commonjs/${path}`), path)}', process.getBuiltinModule('node:url').pathToFileURL(__filename)).href`;
  // CommonJS cannot await at its top level, as wraith/legacy does.
  const source = read(path)
    .replaceAll('import.meta.url', url)
    .replace(/^await init\(\);/m, "require('./init.js').initFromDisk();");
  return ts.transpileModule(source, { compilerOptions }).outputText;
}

/** `commonjs` is for loaders that cannot require an ES module, such as Jest's. */
function buildCommonJs() {
  const sources = readdirSync(new URL('../src', dist), { recursive: true }).filter((path) => path.endsWith('.ts'));
  for (const name of sources.map((path) => path.replaceAll('\\', '/').slice(0, -'.ts'.length))) {
    write(`commonjs/${name}.js`, asCommonJs(`${name}.js`));
    write(`commonjs/${name}.d.ts`, read(`${name}.d.ts`));
  }
  write('commonjs/package.json', '{ "type": "commonjs" }\n');
}

/** Returns the worker and all that it imports, as one script. */
function workerScript() {
  const paths = new Set(['worker.js']);
  let definitions = '';
  for (const path of paths) {
    const body = read(`commonjs/${path}`).replace(/\brequire\("(\..*?)"\)/g, (_, relative) => {
      const imported = posix.join(posix.dirname(path), relative);
      paths.add(imported);
      return `load('${imported}')`;
    });
    definitions += `'${path}'(exports) {\n${body}\n},\n`;
  }
  return `const files = {\n${definitions}}, loaded = {};
function load(path) {
  if (!loaded[path]) files[path]((loaded[path] = {}));
  return loaded[path];
}
load('worker.js');`;
}

/** `embedded` is for bundlers that build for Node, whose output is deployed without the package's files. */
function buildEmbedded() {
  const module = readFileSync(new URL('../../wasm/stealthscan.wasm', dist), 'base64');
  write(
    'embedded/files.js',
    `import { embedded } from '../locations.js';
embedded.moduleBase64 = '${module}';
embedded.workerScript = ${JSON.stringify(workerScript())};\n`,
  );
  for (const entry of ['index.js', 'wraith/index.js', 'wraith/legacy.js']) {
    const up = '../'.repeat(entry.split('/').length);
    write(`embedded/${entry}`, `import '${up}embedded/files.js';\nexport * from '${up}${entry}';\n`);
  }
}

buildCommonJs();
buildEmbedded();
