import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { causeOf } from '../../dist/cli/errors.js';
import { figure } from '../output.js';
import { Arrivals } from './arrivals.js';
import type { Client } from './client.js';
import { Contender, type Launch, type Usage } from './contender.js';
import type { Fixtures } from './fixtures.js';
import type { Entrant, Options } from './options.js';
import { showProgress } from './progress.js';
import type { Moment, Outcome } from './report.js';
import { percentiles, Scorecard } from './scorecard.js';
import type { Witness } from './witness.js';

/** What every entrant of a run has in common. */
export interface Venue {
  readonly options: Options;
  readonly fixtures: Fixtures;
  readonly client: Client;
  readonly witness: Witness;
  readonly interrupted: AbortSignal;
}

const SAMPLE_MS = 250;
const QUIET_CPU_SECONDS = 0.03;
const QUIET_WAIT_SECONDS = 60;

/** One entrant's turn. */
export class Heat {
  readonly #venue: Venue;
  readonly #entrant: Entrant;
  readonly #stop = new AbortController();
  readonly #timeline: Moment[] = [];
  readonly #overfills: string[] = [];
  #card = new Scorecard();
  #usage: Usage | undefined;
  /** Set when the workload begins. Until then, the entrant is starting. */
  #cpuBefore: number | undefined;

  constructor(venue: Venue, entrant: Entrant) {
    this.#venue = venue;
    this.#entrant = entrant;
    setMaxListeners(0, this.#stop.signal);
  }

  async run(launch: Launch): Promise<Outcome> {
    const { namespace } = launch;
    const { options, fixtures, client, witness, interrupted } = this.#venue;
    const jobs = fixtures.jobs(namespace);
    witness.onBound = (pod, overfill) => {
      if (pod.namespace !== namespace) return;
      this.#card.bound(pod.name, performance.now());
      if (overfill) this.#overfills.push(overfill);
    };
    if (options.mode === 'backlog') {
      await new Arrivals(client, this.#card, interrupted).backlog(jobs, options.pods);
      this.#cpuBefore = 0;
    }

    let writesBefore = await client.writes();
    const contender = new Contender(this.#entrant, launch);
    const launchedAt = (this.#card.startedAt = this.#card.movedAt = performance.now());
    const sampler = setInterval(() => this.#sample(contender, launchedAt), SAMPLE_MS);
    const { signal } = this.#stop;
    let failure: unknown;
    try {
      if (options.mode !== 'backlog') {
        await new Arrivals(client, this.#card, signal).oneAtATime([fixtures.probe(namespace)]);
        await this.#untilQuiet(contender);
        writesBefore = await client.writes();
        this.#cpuBefore = contender.usage()?.cpuSeconds ?? 0;
        this.#card = new Scorecard();
        this.#card.startedAt = performance.now();
        const arrivals = new Arrivals(client, this.#card, signal);
        await (options.mode === 'steady' ? arrivals.steady(jobs, options) : arrivals.oneAtATime(jobs));
      }
      while (this.#card.waiting > 0) await sleep(SAMPLE_MS, undefined, { signal });
      await this.#untilQuiet(contender);
    } catch (error) {
      failure = signal.aborted ? signal.reason : error;
    }
    clearInterval(sampler);
    this.#sample(contender, launchedAt);
    await contender.stop();
    interrupted.throwIfAborted();
    // The binds that an entrant finishes as it stops have yet to come down the watch.
    if (failure) await sleep(1000);
    return this.#outcome(failure, writesBefore, await client.writes());
  }

  #sample(contender: Contender, launchedAt: number): void {
    const { options, witness, interrupted } = this.#venue;
    const [card, now, usage] = [this.#card, performance.now(), contender.usage()];
    if (usage) this.#usage = { ...usage, peakMiB: Math.max(usage.peakMiB, this.#usage?.peakMiB ?? 0) };
    const [bound, seconds] = [card.podWaits.length, (now - card.startedAt) / 1000];
    if (this.#cpuBefore === undefined) {
      showProgress(`  starting, ${figure(usage?.rssMiB)} MiB`);
    } else {
      const cpuSeconds = usage && usage.cpuSeconds - this.#cpuBefore;
      this.#timeline.push({ seconds, bound, waiting: card.waiting, cpuSeconds, rssMiB: usage?.rssMiB });
      showProgress(`  ${Math.round(seconds)} s: ${bound} of ${options.pods} bound, ${figure(usage?.rssMiB)} MiB`);
    }

    const allowed = options.timeout + (options.mode === 'steady' ? options.duration : 0);
    if (interrupted.aborted) this.#stop.abort(interrupted.reason);
    if (contender.ending) this.#stop.abort(contender.ending);
    if (now - launchedAt > allowed) this.#stop.abort('ran past --timeout');
    if (card.waiting > 0 && now - card.movedAt > options.patience)
      this.#stop.abort(witness.outage ?? `bound nothing for ${options.patience / 1000} s`);
  }

  /** Events are written after the binds, and are part of the cost. */
  async #untilQuiet(contender: Contender): Promise<void> {
    for (let second = 0; second < QUIET_WAIT_SECONDS; second++) {
      const before = contender.usage()?.cpuSeconds ?? 0;
      await sleep(1000, undefined, { signal: this.#stop.signal });
      if ((contender.usage()?.cpuSeconds ?? 0) - before < QUIET_CPU_SECONDS) return;
    }
  }

  #outcome(failure: unknown, before?: ReadonlyMap<string, number>, after?: ReadonlyMap<string, number>): Outcome {
    const { podWaits, gangWaits, startedAt, firstBindAt, lastBindAt, partialGangs } = this.#card;
    const bound = podWaits.length;
    const perSecond = (since: number): number | undefined =>
      bound > 1 ? (1000 * bound) / (lastBindAt! - since) : undefined;
    const cpuSeconds = this.#timeline.findLast((moment) => moment.cpuSeconds !== undefined)?.cpuSeconds;
    const writes = [...(after ?? [])].map(([key, count]) => [key, count - (before?.get(key) ?? 0)] as const);
    const problems = [
      failure && causeOf(failure),
      this.#overfills.length > 0 && `${this.#overfills.length} binds overfilled a node, such as ${this.#overfills[0]}`,
      partialGangs > 0 && `gangs left partly bound: ${partialGangs}`,
    ];
    return {
      name: this.#entrant.name,
      bound,
      podsPerSecond: perSecond(startedAt),
      bindsPerSecond: perSecond(firstBindAt!),
      podWaitMs: percentiles(podWaits),
      gangWaitMs: percentiles(gangWaits),
      cpuSeconds,
      cpuMsPerPod: cpuSeconds !== undefined && bound > 0 ? (1000 * cpuSeconds) / bound : undefined,
      peakMiB: this.#usage?.peakMiB,
      writes: before && after && Object.fromEntries(writes.filter(([, count]) => count > 0)),
      problems: problems.filter((problem) => typeof problem === 'string'),
      timeline: this.#timeline,
    };
  }
}
