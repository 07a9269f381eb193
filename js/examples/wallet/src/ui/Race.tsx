import { useState } from 'react';
import type { Key, Span } from 'stealthscan';
import type { Network } from '../config';
import { type Run, type Runner, race } from '../race';
import { count, messageOf, type Notice } from '../words';
import { NoticeView } from './controls';

/** Draws spans in a box whose width is in milliseconds, and whose height is 1. */
function path(run: Run | undefined, kind: Span['kind'], matchingHeight: number): string {
  if (!run) return '';
  const laneHeight = (1 - matchingHeight) / run.lanes;
  const boxes = run.spans
    .filter((span) => span.kind === kind)
    .map(({ startMs, endMs, lane }) =>
      kind === 'request'
        ? `M${startMs} ${lane * laneHeight}h${(endMs - startMs) * 0.92}v${laneHeight * 0.75}H${startMs}z`
        : `M${startMs} ${1 - matchingHeight}H${endMs}V1H${startMs}z`,
    );
  return boxes.join('');
}

interface TrackProps {
  runner: Runner;
  run: Run | undefined;
  isRacing: boolean;
  axisMs: number;
}

/** A scan that did not finish has no time, since any would flatter it. */
function timeOf({ run, isRacing }: TrackProps): string {
  if (!run) return '';
  return run.finished || isRacing ? `${(run.elapsedMs / 1000).toFixed(2)} s` : 'Stopped';
}

function Track(props: TrackProps) {
  const { runner, run, axisMs } = props;
  const [title, caption, matchingHeight] =
    runner === 'pipelined'
      ? ['Pipelined', 'Matches while more pages arrive', 0.14]
      : ['Sequential', 'Waits for a page, matches it, waits again', 0.43];
  return (
    <figure className={runner}>
      <figcaption>
        <b>{title}</b> <b>{timeOf(props)}</b> <span className="hint">{caption}</span>
      </figcaption>
      <svg viewBox={`0 0 ${axisMs} 1`} preserveAspectRatio="none" role="img" aria-label={`${title} scan over time`}>
        <path className="request" d={path(run, 'request', matchingHeight)} />
        <path className="matching" d={path(run, 'matching', matchingHeight)} />
      </svg>
    </figure>
  );
}

export function Race({ network, keys }: { network: Network; keys: readonly Key[] }) {
  const [{ pipelined, sequential }, setRuns] = useState<Partial<Record<Runner, Run>>>({});
  const [running, setRunning] = useState<AbortController>();
  const [problem, setProblem] = useState<Notice>();

  async function start() {
    const controller = new AbortController();
    setRunning(controller);
    setRuns({});
    setProblem(undefined);
    try {
      await race(network, keys.slice(0, 1), controller.signal, (runner, run) =>
        setRuns((runs) => ({ ...runs, [runner]: run })),
      );
    } catch (error) {
      if (!controller.signal.aborted) setProblem({ text: 'The race did not finish.', detail: messageOf(error) });
    }
    setRunning(undefined);
  }

  const axisMs = Math.max(1000, pipelined?.elapsedMs ?? 0, sequential?.elapsedMs ?? 0);
  return (
    <section className="card race" aria-label="Scan race">
      <div className="heading">
        <h2>Scan race</h2>
        <button
          type="button"
          className="small"
          disabled={!running && (keys.length === 0 || !network.rpc)}
          onClick={() => (running ? running.abort() : start())}
        >
          {running ? 'Stop' : 'Run'}
        </button>
      </div>
      <p className="hint">Scans one account twice, apart from the wallet.</p>
      <Track runner="pipelined" run={pipelined} isRacing={Boolean(running)} axisMs={axisMs} />
      <Track runner="sequential" run={sequential} isRacing={Boolean(running)} axisMs={axisMs} />
      <p className="legend hint">
        <span className="request">Request</span> <span className="matching">Matching</span>
      </p>
      <div aria-live="polite">
        {pipelined && sequential?.finished && (
          <p className="verdict">
            <b>{(sequential.elapsedMs / pipelined.elapsedMs).toFixed(1)}× as fast</b> over{' '}
            {count(pipelined.announcements, 'announcement')}
          </p>
        )}
        {problem && <NoticeView notice={problem} />}
      </div>
    </section>
  );
}
