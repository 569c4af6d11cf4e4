// The scheduler's processes: one leads, and when it dies another takes over, from cold or from standby.
import { Engine } from '../../src/engine/engine.js';
import { defaultProfile, defaultSettings } from '../../src/model/settings.js';
import { Scheduler } from '../../src/scheduler.js';
import { FaultyApi, LATEST_LANDING_MS } from './faulty-api.js';
import { KEPT_ROOM_MS } from './promises.js';
import { spinGuard } from '../support/spin-guard.js';

/** Longer than any run, so that no deadlock is undone by a hold's expiry. */
const HOLD_MAX_AGE_MS = 1e11;

export class Leaders {
  /** Undefined between a death and the next takeover. */
  current;
  settings;
  #run;

  constructor(run) {
    this.#run = run;
    const times = { keptRoomExpiryMs: KEPT_ROOM_MS, holdMaxAgeMs: HOLD_MAX_AGE_MS };
    this.settings = defaultSettings([{ ...defaultProfile(), ...times, ...run.scenario.settings }]);
    this.#lead(this.#spawn());
  }

  /** Whether a leader has caught up, and so has seen whatever evidence there is. */
  get inCharge() {
    return Boolean(this.current && (this.current.caughtUp ||= this.current.scheduler.ready));
  }

  watches(kinds?) {
    return [...(this.current?.api.watches ?? [])].flatMap(([kind, watch]) =>
      !kinds || kinds.includes(kind) ? watch : [],
    );
  }

  crash(api = this.current?.api) {
    if (!api || api !== this.current?.api) return;
    const { random, clock, trace, safety } = this.#run;
    trace(() => 'the leader is gone');
    api.die();
    this.current = undefined;
    safety.reviewEvidence();
    const standby = random.chance(0.3) ? this.#spawn() : undefined;
    standby?.scheduler.watch();
    // The lease outlasts the requests of its last holder.
    clock.after(LATEST_LANDING_MS + random.pick([0, 15_000]), () => this.#lead(standby ?? this.#spawn()));
  }

  terminate() {
    const process = this.current;
    if (!process || process.stopping) return;
    process.stopping = process.scheduler.stop().then(() => this.crash(process.api));
  }

  #lead(process) {
    this.#run.trace(() => 'a new leader starts');
    this.#run.evictions.forgetUnmarked();
    this.current = process;
    process.api.ledFrom = this.#run.history.revision;
    process.scheduler.lead();
  }

  #spawn() {
    const run = this.#run;
    const api = new FaultyApi(run);
    const clock = {
      now: () => run.clock.now(),
      after: (delayMs, callback) => run.clock.after(delayMs, () => api.dead || callback()),
    };
    const say = (message, fields) => run.logged(message, fields);
    const log = { error: say, info: say, verbose: (_, message, fields) => say(message, fields) };
    const engine = new Engine({ workers: 0 });
    const { settings } = this;
    const options = {
      api,
      clock,
      log,
      engine,
      settings,
      observer: spinGuard(clock, 200 * run.scenario.jobs.length),
      host: 'test',
    };
    const scheduler = new Scheduler(options);
    scheduler.cache.events.on('reservation', (after, before) => {
      const { kind, owner } = after ?? before;
      run.trace(
        () =>
          `${kind} of ${owner.label}: ${after ? [...after.rooms.keys()].map(({ name }) => name).join() || 'quota' : 'ends'}`,
      );
    });
    void scheduler.failed.then((error) => run.fail('crash', error.stack));
    return { api, scheduler };
  }
}
