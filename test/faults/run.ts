// One seed: a storm of faults with safety checked at every write, then a calm in which everything must come right.
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { runKubelet } from '../../src/sim/kubelet.js';
import { seeded } from '../support/random.js';
import { Budgets } from './budgets.js';
import { playBursts } from './bursts.js';
import { runFaultyPlugin, shareCards } from './cards.js';
import { Claims } from './claims.js';
import { EvictionRounds } from './eviction-rounds.js';
import { Evictions } from './evictions.js';
import { checkExplainAgrees } from './explaining.js';
import { Weather } from './faulty-api.js';
import { ForeignScheduler } from './foreign.js';
import { drawFullCluster } from './full-cluster.js';
import { History, isLive } from './history.js';
import { Leaders } from './leaders.js';
import { Limits } from './limits.js';
import {
  checkAdmissions,
  checkEveryWaitHasAReason,
  checkHoldsAreNamed,
  checkNoneIsPartial,
  checkNothingThatFitsWaits,
} from './liveness.js';
import { nodeManifest, queueManifest } from './manifests.js';
import { collectOrphans, MISHAPS } from './mishaps.js';
import { Owners } from './owners.js';
import { Promises } from './promises.js';
import { Safety } from './safety.js';
import { drawScenario, STORM_MS } from './scenario.js';

const CALM_MS = 900_000;
const DAY_MS = 86_400_000;
const QUIET_MS = 120_000;
/** Besides those that are aimed at a commit under way. */
const FOREIGN_BINDS = 3;
/** Far more than any seed needs, so that a scheduler that spins fails instead of hanging. */
const CALLS_MAX = 50_000;

/** One seed in this many is a full cluster, which costs as much as dozens of small ones. */
const FULL_EVERY = 100;
const CARDS_EVERY = 10;
/** A message that is refreshed late can make others stale in turn. */
const LATE_REFRESHES = 12;

export const profileOf = (seed: number): 'small' | 'full' => (seed % FULL_EVERY === 0 ? 'full' : 'small');

interface Options {
  /** Is given every step. */
  print?: (line: string) => void;
}

/** Resolves with the first violation, as `{ kind, message }`, or with undefined. */
export async function runSeed(seed: number, options: Options = {}) {
  const run = new Run(seed, options);
  await run.play();
  return run.violation;
}

export const describeFailure = (seed, { kind, message }) =>
  `seed ${seed}: ${kind}: ${message}\n  Replay it with: SEED=${seed} npm run faults`;

export class Run {
  clock = new VirtualClock();
  cluster = new EmbeddedCluster(this.clock);
  violation;
  /** The job and the node of the bind that was sent last. */
  lastBind;
  #startedAt = this.clock.now();
  #print;
  #calls = 0;
  #logs = 0;
  #mustBeQuiet = false;

  constructor(seed: number, { print }: Options) {
    this.#print = print;
    this.random = seeded(seed);
    this.scenario = (profileOf(seed) === 'full' ? drawFullCluster : drawScenario)(this.random);
    if (seed % CARDS_EVERY === CARDS_EVERY - 1) shareCards(seeded(seed + 1), this.scenario);
    this.weather = new Weather(seeded(~seed), this.scenario.rates);
    this.history = new History(this.cluster, this.scenario);
    if (print) this.#narrate();
    this.safety = new Safety(this);
    this.evictions = new Evictions(this);
    this.evictionRounds = new EvictionRounds(this);
    this.claims = new Claims(this);
    this.promises = new Promises(this);
    this.budgets = new Budgets(this);
    this.limits = new Limits(this);
    this.foreign = new ForeignScheduler(this);
    this.owners = new Owners(this);
    for (const node of this.scenario.nodes) this.cluster.apply(nodeManifest(node));
    for (const queue of this.scenario.queues) this.cluster.apply(queueManifest(queue));
    runKubelet(this.cluster);
    runFaultyPlugin(this);
    collectOrphans(this);
    this.leaders = new Leaders(this);
  }

  async play() {
    for (let count = 0; count < this.scenario.rates.mishaps; count++) this.#mishapAfter(this.random.below(STORM_MS));
    if (this.scenario.features.foreign)
      for (let count = 0; count < FOREIGN_BINDS; count++)
        this.clock.after(this.random.below(STORM_MS), () => this.foreign.bindOne());
    await this.clock.advance(STORM_MS);
    this.weather.stormy = false;
    this.trace(() => 'the faults stop');
    await this.#comeToRest();
    this.evictionRounds.startCounting();
    const { latecomer, large } = this.scenario;
    if (large) {
      await playBursts(this);
      return this.#comeToRest();
    }
    if (latecomer && !this.violation) await this.budgets.checkArrival(latecomer, () => this.#comeToRest());
    // Whatever waits behind jobs that can end must get its turn when they do.
    for (
      let finite;
      !this.violation && (finite = this.history.where((pod) => isLive(pod) && pod.job.finite)).length > 0;
    ) {
      for (const pod of finite) this.cluster.finishPod(pod.address, 'Succeeded');
      await this.#comeToRest();
    }
  }

  fail = (kind, message) => {
    if (this.violation) return;
    this.violation = { kind, message };
    this.trace(() => `VIOLATION: ${message}`);
    this.leaders.current?.api.die();
    this.#print = undefined;
  };

  trace = (line) => this.#print?.(`${((this.clock.now() - this.#startedAt) / 1000).toFixed(3).padStart(9)} ${line()}`);

  logged(message, fields) {
    this.#logs++;
    this.trace(() => `log: ${message} ${JSON.stringify(fields)}`);
    if (this.#mustBeQuiet) this.fail('noise', `"${message}" was logged at rest`);
  }

  sending(api, verb, args) {
    if (verb === 'emit') this.evictionRounds.emitted(args[0]);
    else this.trace(() => `send ${verb} ${JSON.stringify(args)}`);
    if (this.#mustBeQuiet) this.fail('noise', `${verb} ${JSON.stringify(args)} was sent at rest`);
    if (++this.#calls > CALLS_MAX) this.fail('noise', 'the scheduler keeps calling the API server');
    if (verb === 'bind') this.lastBind = { job: this.history.pods.get(args[0].uid).job, node: args[0].node };
    this.safety.sending(api, verb, args);
    if (verb === 'bind' && this.scenario.features.foreign && this.weather.stormy && this.random.chance(0.1))
      this.clock.after(this.random.pick([0, 50, 1000]), () =>
        this.foreign.bindOne(this.random.pick([args[0].node, undefined])),
      );
  }

  landed(api, verb, args) {
    // A blow does most harm between the writes of a commit, a rollback or an eviction.
    const critical = verb !== 'emit' && verb !== 'get' && args.at(-1)?.lane !== 'report';
    const odds = !critical ? 0.2 : verb === 'bind' ? 1 : 3;
    if (this.weather.brings('crashed', odds)) this.leaders.crash(api);
    if (this.weather.brings('jinxed', odds)) this.#mishapAfter(0);
  }

  async #comeToRest() {
    // The longer a unit has waited, the later its message is refreshed.
    for (let calms = 0, logs = -1; !this.violation; calms++) {
      if (calms > 0 && this.limits.isAtRest && (logs === this.#logs || calms > LATE_REFRESHES)) break;
      logs = this.#logs;
      await this.clock.advance(Math.min(DAY_MS, this.clock.now() - this.#startedAt) + CALM_MS);
    }
    this.limits.checkNoneOverstays();
    checkNoneIsPartial(this);
    this.evictions.checkNoneIsHalfDone();
    this.claims.checkDevicesGivenBack();
    const heldUp = checkNothingThatFitsWaits(this);
    checkAdmissions(this);
    checkEveryWaitHasAReason(this);
    checkHoldsAreNamed(this, heldUp);
    this.#mustBeQuiet = true;
    const quietUntil = this.clock.now() + QUIET_MS;
    if (!this.violation) await checkExplainAgrees(this);
    await this.clock.advance(quietUntil - this.clock.now());
    this.#mustBeQuiet = false;
  }

  #mishapAfter(delayMs) {
    this.clock.after(delayMs, () => {
      const name = this.random.pick(Object.keys(MISHAPS));
      this.trace(() => `mishap: ${name}`);
      MISHAPS[name](this);
    });
  }

  #narrate() {
    const { nodes, jobs, features, rates } = this.scenario;
    for (const part of [...nodes, ...jobs, features, rates]) this.#print(JSON.stringify(part));
    this.cluster.onChange(({ kind, before, after }) => {
      const { metadata, spec, status } = after ?? before;
      const state = kind === 'pod' ? [spec.nodeName, status.phase] : [JSON.stringify({ spec, status })];
      const ending = after ? metadata.deletionTimestamp && 'terminating' : 'gone';
      this.trace(() => ['*', kind, metadata.name, metadata.uid.slice(-3), ...state, ending].filter(Boolean).join(' '));
    });
  }
}
