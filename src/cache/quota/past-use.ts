// How much of the cluster each queue has had lately, and the record that carries this over a failover.
import type { QueueId } from '../../model/gang.js';
import { fields, list } from '../../model/raw.js';

const VERSION = 1;
/** A queue that uses nothing is forgotten once its past is below this share. */
const NEGLIGIBLE = 1e-6;

/** `average` is as of `at`. Since then the queue has had `share`, so steady use needs no update. */
interface Entry {
  readonly average: number;
  readonly share: number;
  readonly at: number;
}

const isShare = (value: unknown): value is number => typeof value === 'number' && value >= 0 && value < Infinity;

export class PastUse {
  /** Moves whenever the record would differ. */
  version = 0;
  readonly halfLifeMs: number;
  #entries = new Map<QueueId, Entry>();

  constructor(halfLifeMs: number) {
    this.halfLifeMs = halfLifeMs;
  }

  /** The queue's mean share, with each moment weighted by 0.5 ^ (its age ÷ the half-life). */
  averageOf(id: QueueId, now: number): number {
    const { average = 0, share = 0, at = now } = this.#entries.get(id) ?? {};
    return share + (average - share) * 0.5 ** (Math.max(0, now - at) / this.halfLifeMs);
  }

  /** Takes note of what every queue has from now on. */
  observe(shares: ReadonlyMap<QueueId, number>, now: number): void {
    for (const id of new Set([...shares.keys(), ...this.#entries.keys()])) {
      const [share, average] = [shares.get(id) ?? 0, this.averageOf(id, now)];
      if (share !== (this.#entries.get(id)?.share ?? 0)) {
        this.#entries.set(id, { average, share, at: now });
        this.version++;
      } else if (share === 0 && average < NEGLIGIBLE && now - (this.#entries.get(id)?.at ?? now) > this.halfLifeMs)
        this.#entries.delete(id);
    }
  }

  encode(): string {
    const queues = Array.from(this.#entries, ([id, entry]) => ({ id, ...entry }));
    return JSON.stringify({ formatVersion: VERSION, queues });
  }

  /** Throws, with the cause, if the record cannot be read. */
  restore(record: string): void {
    const { formatVersion, queues } = fields(JSON.parse(record));
    if (formatVersion !== VERSION) throw new Error(`its formatVersion is not ${VERSION}`);
    if (!Array.isArray(queues)) throw new Error('it lists no queues');
    const entries = list(queues).map((item): [QueueId, Entry] => {
      const { id, average, share, at } = fields(item);
      if (typeof id === 'string' && isShare(average) && isShare(share) && isShare(at))
        return [id, { average, share, at }];
      throw new Error('one of its queues is malformed');
    });
    this.#entries = new Map(entries);
  }
}
