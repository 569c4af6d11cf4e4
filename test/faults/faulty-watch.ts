/** A watch that runs late, is cut and loses its place, as a real one does. It never reorders. */
export class FaultyWatch {
  #sink;
  #weather;
  #clock;
  #inner;
  /** Calls on the sink, each with the time at which it is due. */
  #pending = [];
  #cancel;
  #cutUntil = 0;
  #interrupted = false;
  #listing = true;
  #told = { revision: 0, at: 0, before: 0 };

  constructor(api, kind, sink, { weather, clock, history }) {
    this.#sink = sink;
    this.#weather = weather;
    this.#clock = clock;
    let listedAt;
    const event = (verb) => (object) =>
      this.#send(() => {
        this.#tell(Number(object.metadata.resourceVersion));
        sink[verb](object);
      });
    this.#inner = api.watch(kind, {
      listStarted: () => {
        listedAt = history.revision;
        this.#send(() => sink.listStarted());
      },
      listed: (objects) => this.#send(() => sink.listed(objects)),
      listFinished: () => {
        const revision = listedAt;
        this.#send(() => {
          this.#listing = false;
          this.#tell(revision);
          sink.listFinished();
        });
      },
      changed: event('changed'),
      deleted: event('deleted'),
    });
  }

  /** The revision that the scheduler was told of before this instant, and so has no excuse not to know. */
  get horizon() {
    const { revision, at, before } = this.#told;
    return at < this.#clock.now() ? revision : before;
  }

  /** Also what follows a 410: whatever was still on its way is lost. */
  relist() {
    this.#pending = [];
    this.#listing = true;
    this.#inner.relist();
  }

  stop() {
    this.#pending = [];
    this.#cancel?.();
    this.#inner.stop();
  }

  /** A `silent` cut is a connection that hangs. A list that is cut starts again. */
  cut(ms, silent) {
    this.#cutUntil = Math.max(this.#cutUntil, this.#clock.now() + ms);
    if (!silent) {
      this.#interrupted = true;
      this.#sink.interrupted('failing', 'connection reset');
      if (this.#listing) this.relist();
    }
    this.#schedule();
  }

  #tell(revision) {
    this.#told = { revision, at: this.#clock.now(), before: this.horizon };
  }

  #send(deliver) {
    const dueAt = this.#clock.now() + this.#weather.upTo('watchLagMs');
    if (this.#pending.push({ deliver, dueAt }) === 1) this.#schedule();
  }

  #schedule() {
    this.#cancel?.();
    const delayMs = Math.max(this.#cutUntil, this.#pending[0]?.dueAt ?? 0) - this.#clock.now();
    if (delayMs <= 0) this.#flush();
    else this.#cancel = this.#clock.after(delayMs, () => this.#flush());
  }

  #flush() {
    if (this.#interrupted && !this.#listing) this.#sink.resumed();
    this.#interrupted = false;
    while (this.#pending[0]?.dueAt <= this.#clock.now()) this.#pending.shift().deliver();
    if (this.#pending.length > 0) this.#schedule();
  }
}
