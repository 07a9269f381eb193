// Draws each scan's requests and matching against one time axis.
import { find, setText } from './dom.js';

/** @typedef {import('stealthscan').Span} Span */

const PADDING = 8;
const TICKS = 4;
/** Drawing every frame would take time from the scan that it shows. */
const REDRAW_MS = 60;

class Track {
  /** @type {(Span & { lane: number })[]} */
  spans = [];
  /** When each lane's last request ended. Requests that overlap take different lanes. @type {number[]} */
  lanes = [];
  durationMs = 0;
  finished = false;
  /** @type {number | undefined} */
  startedAt;

  /** @param {string} selector */
  constructor(selector) {
    this.figure = find(selector, HTMLElement);
    this.canvas = find('canvas', HTMLCanvasElement, this.figure);
  }

  /** @param {Span} span */
  add(span) {
    let lane = 0;
    if (span.kind === 'request') {
      while ((this.lanes[lane] ?? 0) > span.startMs) lane++;
      this.lanes[lane] = span.endMs;
    }
    this.spans.push({ ...span, lane });
  }

  /** @param {number} axisMs */
  draw(axisMs) {
    const { canvas } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    context.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(canvas);
    const [line, request, matching] = ['--line', '--request', '--matching'].map((name) => style.getPropertyValue(name));

    context.fillStyle = line ?? '';
    for (let tick = 1; tick < TICKS; tick++) context.fillRect(Math.round((width * tick) / TICKS), 0, 1, height);

    // Matching takes the bottom row, and the requests share the rest.
    const matchingHeight = 12;
    const matchingTop = height - PADDING - matchingHeight;
    const laneHeight = Math.min(16, (matchingTop - PADDING - 2) / this.lanes.length);
    for (const { kind, lane, startMs, endMs } of this.spans) {
      const left = (startMs / axisMs) * width;
      const length = ((endMs - startMs) / axisMs) * width;
      context.fillStyle = (kind === 'request' ? request : matching) ?? '';
      context.beginPath();
      if (kind === 'request')
        context.roundRect(left, PADDING + lane * laneHeight, Math.max(1, length - 1), laneHeight * 0.75, 2);
      else context.rect(left, matchingTop, Math.max(0.5, length), matchingHeight);
      context.fill();
    }
  }
}

const newTracks = () => ({ pipelined: new Track('#pipelined'), sequential: new Track('#sequential') });
let tracks = newTracks();
let redraw = 0;

export function clearTimeline() {
  tracks = newTracks();
  draw();
}

/**
 * Draws a scan while it runs.
 * @param {'pipelined' | 'sequential'} name
 * @param {(onSpan: (span: Span) => void) => Promise<void>} run
 */
export async function record(name, run) {
  const track = tracks[name];
  const startedAt = performance.now();
  track.startedAt = startedAt;
  draw();
  try {
    await run((span) => track.add(span));
    track.finished = true;
  } finally {
    track.durationMs = performance.now() - startedAt;
    track.startedAt = undefined;
    draw();
  }
}

function draw() {
  clearTimeout(redraw);
  const { pipelined, sequential } = tracks;
  for (const track of [pipelined, sequential]) {
    if (track.startedAt === undefined) continue;
    track.durationMs = performance.now() - track.startedAt;
    redraw = window.setTimeout(draw, REDRAW_MS);
  }

  const axisMs = 1000 * Math.max(1, Math.ceil(Math.max(pipelined.durationMs, sequential.durationMs) / 1000));
  const labels = Array.from({ length: TICKS + 1 }, (_, tick) =>
    Object.assign(document.createElement('span'), { textContent: `${(axisMs * tick) / TICKS / 1000} s` }),
  );
  find('#axis', HTMLElement).replaceChildren(...labels);

  const speedup = sequential.durationMs / pipelined.durationMs;
  for (const track of [pipelined, sequential]) {
    track.draw(axisMs);
    const verdict = track === pipelined && sequential.finished ? `${speedup.toFixed(1)}× as fast · ` : '';
    setText('output', track.durationMs ? `${verdict}${(track.durationMs / 1000).toFixed(2)} s` : '', track.figure);
  }
}

addEventListener('resize', draw);
