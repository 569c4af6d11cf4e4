import type { Source } from './store.js';
import type { Api, Outage, Watch, WatchSink } from '../kube/api.js';
import type { Kind } from '../model/kinds.js';
import type { EventLoop } from '../runtime/event-loop.js';

/** No decision is made without a whole and current view of these. */
const ESSENTIAL: readonly Kind[] = ['pod', 'node'];

/** How much longer the other kinds are waited for, so that one which never answers cannot stop the cluster. */
const PATIENCE_MS = 3000;

/** Runs the watches, and applies what they bring between rounds. A list is applied only once it is whole. */
export class Informers {
  readonly #api: Api;
  readonly #loop: EventLoop;
  readonly #sources: readonly Source[];
  readonly #watches = new Map<Source, Watch>();
  /** Kinds that a decision waits for. */
  readonly #behind = new Set<Kind>();
  /** Moves when lists are asked for again, so that one already under way does not pass for the answer. */
  #epoch = 0;
  #cancelPatience: (() => void) | undefined;

  constructor(api: Api, loop: EventLoop, sources: readonly Source[]) {
    this.#api = api;
    this.#loop = loop;
    this.#sources = sources;
  }

  get isCurrent(): boolean {
    return this.#watches.size > 0 && this.#behind.size === 0;
  }

  /** Starts the watches, or, if they are running, catches up to a consistent read. */
  catchUp(): void {
    this.#epoch++;
    const running = this.#watches.size > 0;
    for (const source of this.#sources) {
      if (running && source.availability !== 'ready' && !ESSENTIAL.includes(source.kind)) continue;
      this.#behind.add(source.kind);
      if (running) this.#watches.get(source)!.relist();
      else this.#watches.set(source, this.#api.watch(source.kind, this.#sinkFor(source)));
    }
    this.#cancelPatience?.();
    this.#cancelPatience = undefined;
  }

  stop(): void {
    for (const watch of this.#watches.values()) watch.stop();
  }

  #sinkFor(source: Source): WatchSink {
    const loop = this.#loop;
    let listed = new Map<string, unknown>();
    let wholeAt = -1;
    const caughtUp = (epoch: number): void => void (epoch === this.#epoch && this.#stopAwaiting(source));
    return {
      listStarted: () => void (listed = new Map()),
      listed(objects) {
        for (const object of objects) listed.set(source.keyOf(object), source.parse(object));
      },
      listFinished: () => {
        const [whole, epoch] = [listed, (wholeAt = this.#epoch)];
        listed = new Map();
        loop.defer(() => {
          replace(source, whole);
          source.setAvailability('ready');
          caughtUp(epoch);
        });
      },
      changed: (object) => loop.defer(() => source.put(source.keyOf(object), source.parse(object))),
      deleted: (object) => loop.defer(() => source.put(source.keyOf(object), undefined)),
      interrupted: (outage) => loop.defer(() => this.#interrupt(source, outage)),
      resumed() {
        const epoch = wholeAt;
        loop.defer(() => caughtUp(epoch));
      },
    };
  }

  #stopAwaiting({ kind }: Source): void {
    this.#behind.delete(kind);
    if (this.#behind.size === 0) {
      this.#cancelPatience?.();
      this.#cancelPatience = undefined;
    } else if (!ESSENTIAL.some((essential) => this.#behind.has(essential))) {
      this.#cancelPatience ??= this.#loop.later(PATIENCE_MS, () => this.#losePatience());
    }
  }

  #losePatience(): void {
    this.#cancelPatience = undefined;
    for (const source of this.#sources) {
      if (ESSENTIAL.includes(source.kind) || !this.#behind.delete(source.kind)) continue;
      // What a standby had read may lack the last leader's writes, such as a device given out.
      if (source.availability === 'ready') source.setAvailability('failing');
    }
  }

  #interrupt(source: Source, outage: Outage): void {
    if (ESSENTIAL.includes(source.kind)) return void this.#behind.add(source.kind);
    if (outage === 'absent') replace(source, new Map());
    // What was read before an outage is still the best that is known, unless it dates from before a takeover.
    if (outage === 'absent' || source.availability !== 'ready' || this.#behind.has(source.kind))
      source.setAvailability(outage);
    if (outage !== 'failing') this.#stopAwaiting(source);
  }
}

function replace(source: Source, items: ReadonlyMap<string, unknown>): void {
  for (const key of [...source.keys()]) if (!items.has(key)) source.put(key, undefined);
  for (const [key, item] of items) source.put(key, item);
}
