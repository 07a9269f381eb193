// Turns rows' results into text, for the terminal and for docs/performance.md.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { root } from '../../examples/devnet.js';
import { drawChart } from './chart.js';

/** The last results, so that a run of some rows can redraw the page and the chart for all. */
const RESULTS = `${root}js/bench/results.json`;
const PAGE = `${root}docs/performance.md`;
const CHART = `${root}docs/images/benchmark.svg`;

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

function targetsTable(results) {
  const lines = Object.values(results).flatMap((result) =>
    result.targets.map((target, i) => [
      i === 0 ? result.title : '',
      target.what,
      target.measured,
      target.goal,
      verdict(result, target),
    ]),
  );
  return markdown([['workload', 'figure', 'measured', 'target', 'result'], ...lines]);
}

const section = ([name, { title, table, note }]) =>
  [`### ${title}`, markdown(table), `${note ?? ''} Row: \`${name}\`.`.trim()].join('\n\n');

function hardware(results) {
  const groups = new Map();
  for (const [name, { machine, date, runs, scale }] of Object.entries(results)) {
    const flags = `--runs ${runs}${scale === 1 ? '' : ` --scale ${scale}`}`;
    const text = `${machine}. Measured on ${date}, with \`${flags}\`.`;
    groups.set(text, [...(groups.get(text) ?? []), `\`${name}\``]);
  }
  const browsers = new Set(Object.values(results).flatMap(({ chromium }) => (chromium ? `Chromium ${chromium}.` : [])));
  const paragraphs = [...groups].map(([text, names]) => (groups.size > 1 ? `${names.join(', ')}: ${text}` : text));
  return [paragraphs.join('\n\n'), ...browsers].join(' ');
}

/** Adds fresh results to the last ones, and rewrites the page's generated blocks and the chart. */
export function write(fresh, names) {
  const known = { ...(existsSync(RESULTS) && JSON.parse(readFileSync(RESULTS, 'utf8'))), ...fresh };
  const results = Object.fromEntries(names.filter((name) => name in known).map((name) => [name, known[name]]));
  let page = readFileSync(PAGE, 'utf8');
  const { size, ...others } = results;
  // A row goes among the rest, unless the page has a block of its name.
  const hasBlock = ([name]) => page.includes(`<!-- generated: ${name} -->`);
  const rows = Object.entries(others);
  const blocks = {
    targets: targetsTable(results),
    rows: rows
      .filter((row) => !hasBlock(row))
      .map(section)
      .join('\n\n'),
    ...Object.fromEntries(rows.filter(hasBlock).map((row) => [row[0], section(row)])),
    size: size ? markdown(size.table) : '',
    hardware: hardware(results),
  };
  const entries = Object.entries(results).map(([name, result]) => `"${name}": ${JSON.stringify(result)}`);
  writeFileSync(RESULTS, `{\n${entries.join(',\n')}\n}\n`);
  for (const [name, text] of Object.entries(blocks)) {
    const [open, close] = [`<!-- generated: ${name} -->`, `<!-- end: ${name} -->`];
    const [from, to] = [page.indexOf(open), page.indexOf(close)];
    if (from < 0 || to < from) throw new Error(`docs/performance.md needs the markers ${open} and ${close}`);
    page = `${page.slice(0, from)}${open}\n\n${text}\n\n${page.slice(to)}`;
  }
  writeFileSync(PAGE, page);
  writeFileSync(CHART, drawChart(Object.values(results).filter((result) => result.bars)));
}
