// Turns rows' results into text, for the terminal and for docs/performance.md.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { root } from '../../examples/devnet.js';
import { drawChart } from './chart.js';

/** The last results, so that a run of some rows can redraw the page and the chart for all. */
const RESULTS = `${root}js/bench/results.json`;
const PAGE = `${root}docs/performance.md`;
const CHART = `${root}docs/images/benchmark.svg`;

/** The heads of the page's tables. */
const TABLES = {
  scans: ['workload', 'a second', 'against the tuned peer', 'against the parallel peer'],
  start: ['figure', 'stealthscan', 'beside'],
  keys: ['scheme', 'keys', 'wazero', 'native', 'native against the first release'],
  history: ['figure', 'stealthscan', 'beside'],
  inbox: ['figure', 'measured'],
};

const line = (cells) => `| ${cells.join(' | ')} |`;
const markdown = ([head, ...body]) => [head, head.map(() => '---'), ...body].map(line).join('\n');

function aligned(table) {
  const widths = table[0].map((_, column) => Math.max(...table.map((cells) => cells[column].length)));
  const pad = (cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]));
  return table.map((cells) => `  ${cells.map(pad).join('  ')}`).join('\n');
}

function verdict({ scale }, { met }) {
  if (scale !== 1) return 'not judged';
  return met ? 'met' : '**missed**';
}

export function rowText(name, result) {
  const targets = result.targets.map(
    (target) => `  ${target.what}: ${target.measured}, target ${target.goal}: ${verdict(result, target)}`,
  );
  const note = result.note ? [`  ${result.note}`] : [];
  return [`${name}: ${result.title}`, aligned(result.table), ...note, ...targets].join('\n');
}

function missedTable(results) {
  const lines = Object.entries(results).flatMap(([name, { targets }]) =>
    targets.filter(({ met }) => !met).map(({ what, measured, goal }) => [`\`${name}\``, what, measured, goal]),
  );
  return lines.length > 0 ? markdown([['row', 'figure', 'measured', 'target'], ...lines]) : 'None.';
}

function hardware(results) {
  const groups = new Map();
  for (const [name, { machine, date, scale }] of Object.entries(results)) {
    const text = `${machine}. Measured on ${date}${scale === 1 ? '' : `, with \`--scale ${scale}\``}.`;
    groups.set(text, [...(groups.get(text) ?? []), `\`${name}\``]);
  }
  const browsers = new Set(Object.values(results).flatMap(({ browser }) => (browser ? `${browser}.` : [])));
  const paragraphs = [...groups].map(([text, names]) => (groups.size > 1 ? `${names.join(', ')}: ${text}` : text));
  return [paragraphs.join('\n\n'), ...browsers].join(' ');
}

/** Returns the page with its generated blocks rewritten. */
export function fillIn(page, results) {
  const blocks = { missed: missedTable(results), hardware: hardware(results) };
  for (const [name, head] of Object.entries(TABLES)) {
    const lines = Object.values(results).flatMap(({ summary }) => summary?.[name] ?? []);
    blocks[name] = lines.length > 0 ? markdown([head, ...lines]) : 'Not measured.';
  }
  return Object.entries(blocks).reduce((filled, [name, text]) => {
    const [open, close] = [`<!-- generated: ${name} -->`, `<!-- end: ${name} -->`];
    const [from, to] = [filled.indexOf(open), filled.indexOf(close)];
    if (from < 0 || to < from) throw new Error(`docs/performance.md needs the markers ${open} and ${close}`);
    return `${filled.slice(0, from)}${open}\n\n${text}\n\n${filled.slice(to)}`;
  }, page);
}

/** Adds fresh results to the last ones, and rewrites the page and the chart. */
export function write(fresh, names) {
  const known = { ...(existsSync(RESULTS) && JSON.parse(readFileSync(RESULTS, 'utf8'))), ...fresh };
  const results = Object.fromEntries(names.filter((name) => name in known).map((name) => [name, known[name]]));
  const entries = Object.entries(results).map(([name, result]) => `"${name}": ${JSON.stringify(result)}`);
  writeFileSync(RESULTS, `{\n${entries.join(',\n')}\n}\n`);
  writeFileSync(PAGE, fillIn(readFileSync(PAGE, 'utf8'), results));
  writeFileSync(CHART, drawChart(Object.values(results).filter((result) => result.bars)));
}
