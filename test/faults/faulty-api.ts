// Stands between one scheduler process and the embedded cluster, and makes the API server misbehave.
import { FaultyWatch } from './faulty-watch.js';

/** How long a client waits for a reply that never comes. */
const TIMEOUT_MS = 2000;
/** No request lands later than this after it was sent. */
export const LATEST_LANDING_MS = 4000;

const failure = (status, message, retryAfterMs?) => ({ ok: false, status, message, retryAfterMs });

/** The faults of the moment, shared by every connection. */
export class Weather {
  stormy = true;
  outageUntil = 0;
  /** Members whose binds a webhook refuses, each as `job/index`. */
  poisoned = new Set();

  constructor(random, rates) {
    this.random = random;
    this.rates = rates;
  }

  brings(fault, odds = 1) {
    return this.stormy && this.random.chance(this.rates[fault] * odds);
  }

  upTo(delay) {
    return this.stormy && this.rates[delay] > 0 ? this.random.below(this.rates[delay]) : 0;
  }
}

export class FaultyApi {
  watches = new Map();
  dead = false;
  /** The revision at which its process became leader, and to which it must catch up before it decides anything. */
  ledFrom = 0;
  #run;
  #inner;

  constructor(run) {
    this.#run = run;
    this.#inner = run.cluster.connect();
  }

  /** Requests that have been sent may still land. */
  die() {
    this.dead = true;
    for (const watch of this.watches.values()) watch.stop();
  }

  horizon(kind) {
    return Math.max(this.watches.get(kind).horizon, this.ledFrom);
  }

  /** Whether it has had a whole list of a kind since it became leader. */
  hasRead(kind: string): boolean {
    return this.watches.get(kind).horizon >= Math.max(1, this.ledFrom);
  }

  watch(kind, sink) {
    const watch = new FaultyWatch(this.#inner, kind, sink, this.#run);
    this.watches.set(kind, watch);
    return watch;
  }

  get = (...args) => this.#call('get', args);
  list = (...args) => this.#call('list', args);
  bind = (...args) => this.#call('bind', args);
  create = (...args) => this.#call('create', args);
  emit = (...args) => this.#call('emit', args);
  update = (...args) => this.#call('update', args);
  patch = (...args) => this.#call('patch', args);
  remove = (...args) => this.#call('remove', args);

  #call(verb, args) {
    this.#run.evictions.intended(this, verb, args);
    if (this.dead) return new Promise(() => {});
    const { weather, clock } = this.#run;
    this.#run.sending(this, verb, args);
    return new Promise((resolve) => {
      const after = (delayMs, step) => (delayMs > 0 ? clock.after(delayMs, step) : step());
      const answer = (reply, delayMs = weather.upTo('latencyMs')) => after(delayMs, () => this.dead || resolve(reply));
      const land = () => {
        this.#run.safety.landing(args[0]);
        const reply = this.#inner[verb](...args);
        this.#run.landed(this, verb, args);
        return reply;
      };
      const rejection = this.#rejection(verb, args);
      if (rejection) {
        this.#run.trace(() => `${verb} ${args[0].name ?? ''} is answered ${rejection.status}`);
        answer(rejection);
      } else if (weather.brings('lost')) {
        // The request may land before the client gives up, after that, or never.
        const { random } = weather;
        this.#run.trace(() => `${verb} ${args[0].name ?? ''} loses its reply`);
        if (random.chance(0.7)) after(random.pick([0, random.below(LATEST_LANDING_MS)]), land);
        answer(failure(random.pick([0, 504]), 'timed out'), TIMEOUT_MS);
      } else {
        const garbled = weather.brings('failed') && failure(500, 'etcdserver: leader changed');
        after(weather.upTo('latencyMs'), () => void land().then((reply) => answer(garbled || reply)));
      }
    });
  }

  /** The answer to a request that has no effect. */
  #rejection(verb, [subject]) {
    const { weather, clock, history } = this.#run;
    if (clock.now() < weather.outageUntil) return failure(0, 'connection refused');
    if (weather.brings('throttled')) return failure(429, 'too many requests', weather.random.pick([undefined, 1000]));
    if (weather.brings('failed')) return failure(weather.random.pick([500, 503]), 'internal error');
    if (verb !== 'bind' || !weather.stormy) return undefined;
    const { job, index } = history.pods.get(subject.uid);
    const denied = weather.poisoned.has(`${job.name}/${index}`) || weather.brings('refused');
    return denied ? failure(403, 'admission webhook denied the request') : undefined;
  }
}
