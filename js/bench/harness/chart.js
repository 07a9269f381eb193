// Draws each row's speeds as bars, on one linear scale.

const NAMES = {
  baseline: 'baseline',
  tuned: 'tuned peer',
  parallel: 'parallel peer',
  parallelWorkers: 'parallel peer, 2 workers',
  ours: 'stealthscan',
  workers: 'stealthscan, 2 workers',
};
const WIDTH = 760;
const MARGIN = 20;
const BARS_LEFT = 180;
const BARS_WIDTH = 510;
const LINE = 19;

// The chart has a background of its own, so it stays legible where the page's theme is not the system's.
const STYLE = `
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.heading { font-size: 16px; font-weight: 600 } .title { font-weight: 600 } .name { text-anchor: end }
.card { fill: #fff; stroke: #d1d9e0 }
.baseline { fill: #afb8c1 } .tuned, .parallel, .parallelWorkers { fill: #6e7781 } .ours { fill: #0969da } .workers { fill: #1b9e8f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .card { fill: #0d1117; stroke: #3d444d }
  .baseline { fill: #656c76 } .tuned, .parallel, .parallelWorkers { fill: #9198a1 } .ours { fill: #4493f8 } .workers { fill: #39c5b4 }
}`;

function text(x, y, content, className) {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${y}"${className ? ` class="${className}"` : ''}>${escaped}</text>`;
}

export function drawChart(rows) {
  const heading = 'Announcements scanned a second, against the tuned peer. Longer is faster.';
  const fastest = Math.max(...rows.flatMap(({ bars }) => bars.map(({ speed }) => speed)));
  let y = 32;
  const shapes = [text(MARGIN, y, heading, 'heading')];
  for (const { title, bars } of rows) {
    y += LINE + 12;
    shapes.push(text(MARGIN, y, title, 'title'));
    for (const { kind, speed } of bars) {
      y += LINE;
      const width = Math.max(Math.round((BARS_WIDTH * speed) / fastest), 1);
      shapes.push(
        text(BARS_LEFT - 8, y, NAMES[kind], 'name'),
        `<rect x="${BARS_LEFT}" y="${y - 12}" width="${width}" height="15" class="${kind}"/>`,
        text(BARS_LEFT + width + 6, y, `${speed.toFixed(speed < 1 ? 2 : 1)}×`),
      );
    }
  }
  const height = y + MARGIN;
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">
<title>${heading}</title>
<style>${STYLE}</style>
<rect x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="8" class="card"/>
${shapes.join('\n')}
</svg>
`;
}
