// Reads the npm package's declarations with tsc.
//   types.js prune FOLDER       deletes those that no entry point reaches
//   types.js compare OLD NEW    prints what NEW breaks, one line each
import { readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import ts from 'typescript';
import { Comparison } from './type-comparison.js';

const ENTRY_POINTS = { stealthscan: 'index.d.ts', 'stealthscan/wraith': 'wraith/index.d.ts' };

function load(...folders) {
  const roots = folders.flatMap((folder) => Object.values(ENTRY_POINTS).map((file) => join(folder, file)));
  const program = ts.createProgram(roots, {
    strict: true,
    target: ts.ScriptTarget.ES2022,
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es2023.d.ts', 'lib.dom.d.ts'],
    types: ['node'],
  });
  // A type that does not resolve is `any`, which would pass every comparison.
  const ours = program.getSourceFiles().filter((file) => !file.fileName.includes('/node_modules/'));
  const [problem] = [
    ...program.getOptionsDiagnostics(),
    ...ours.flatMap((file) => program.getSemanticDiagnostics(file)),
  ];
  if (problem) throw new Error(ts.flattenDiagnosticMessageText(problem.messageText, '\n'));
  return program;
}

function prune(program, folder) {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) prune(program, path);
    else if (!program.getSourceFile(path)) rmSync(path);
  }
  if (readdirSync(folder).length === 0) rmdirSync(folder);
}

function compare(oldFolder, newFolder) {
  const program = load(oldFolder, newFolder);
  const comparison = new Comparison(program.getTypeChecker());
  const breaks = Object.entries(ENTRY_POINTS).flatMap(([name, file]) =>
    comparison.modules(
      program.getSourceFile(join(oldFolder, file)),
      program.getSourceFile(join(newFolder, file)),
      name,
    ),
  );
  for (const line of new Set(breaks)) console.log(line);
}

const action = process.argv[2];
const folders = process.argv.slice(3).map((folder) => resolve(folder));
if (action === 'prune') prune(load(...folders), ...folders);
else compare(...folders);
