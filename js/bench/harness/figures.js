// How a row states its figures and its targets.

export const count = (value) => Math.round(value).toLocaleString('en-US');
export const figure = (value) => (value >= 100 ? count(value) : value.toPrecision(3));
export const ms = (value) => `${figure(value)} ms`;
export const seconds = (ms) => `${figure(ms / 1000)} s`;
export const times = (value) => `${figure(value)}×`;
export const percent = (value) => `${(100 * value).toFixed(1)}%`;
export const kilobytes = (bytes) => `${count(bytes / 1e3)} KB`;
export const megabytes = (bytes) => `${figure(bytes / 1e6)} MB`;

const target = (what, goal, measured, met) => ({ what, goal, measured, met });
export const atLeast = (what, value, goal, show) => target(what, `≥ ${show(goal)}`, show(value), value >= goal);
export const atMost = (what, value, goal, show) => target(what, `≤ ${show(goal)}`, show(value), value <= goal);
export const under = (what, value, goal, show) => target(what, `< ${show(goal)}`, show(value), value < goal);

/** A race's table, with each rate over that of `reference`. */
export function raceTable(results, reference) {
  return [
    ['contender', 'announcements', 'median', 'range', 'first pass', 'a second', `speed against ${reference.name}`],
    ...Object.values(results).map((result) => [
      result.floor ? `*floor: ${result.name}*` : result.name,
      count(result.chain.announcements),
      ms(result.ms),
      `${figure(result.leastMs)} to ${figure(result.mostMs)}`,
      ms(result.firstMs),
      count(result.rate),
      times(result.rate / reference.rate),
    ]),
  ];
}
