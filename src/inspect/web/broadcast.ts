import type { Writable } from 'node:stream';
import type { Clock } from '../../runtime/clock.js';
import type { Snapshot } from '../page/snapshot.js';

const SHORTEST_PAUSE_MS = 1000;
/** A large and busy cluster is shown less often, so that snapshots take a tenth of the time at most. */
const PAUSE_PER_WORK = 9;

/** Sends each open page the parts of the snapshot that it lacks, as server-sent events. Idle while none is open. */
export class Broadcast {
  readonly #clock: Clock;
  readonly #take: () => Promise<Snapshot>;
  /** With the JSON of each part as the page has it. */
  readonly #pages = new Map<Writable, Map<string, string>>();
  #parts: [name: string, json: string][] = [];
  #stale = true;
  #busy = false;

  constructor(clock: Clock, take: () => Promise<Snapshot>) {
    this.#clock = clock;
    this.#take = take;
  }

  add(page: Writable): void {
    this.#pages.set(page, new Map());
    page.on('close', () => this.#pages.delete(page)).on('drain', () => this.#send(page));
    if (this.#stale) void this.#refresh();
    else this.#send(page);
  }

  /** The snapshot may have changed. */
  touch(): void {
    this.#stale = true;
    void this.#refresh();
  }

  async #refresh(): Promise<void> {
    if (this.#busy || !this.#stale || this.#pages.size === 0) return;
    this.#busy = true;
    this.#stale = false;
    const began = this.#clock.now();
    this.#parts = Object.entries(await this.#take()).map(([name, part]) => [name, JSON.stringify(part)]);
    for (const page of this.#pages.keys()) this.#send(page);
    this.#clock.after(Math.max(SHORTEST_PAUSE_MS, PAUSE_PER_WORK * (this.#clock.now() - began)), () => {
      this.#busy = false;
      void this.#refresh();
    });
  }

  /** A page that has stopped reading is passed over until it drains, so nothing piles up for it. */
  #send(page: Writable): void {
    const known = this.#pages.get(page);
    if (!known || page.writableNeedDrain) return;
    const news = this.#parts.filter(([name, json]) => known.get(name) !== json);
    for (const [name, json] of news) known.set(name, json);
    if (news.length > 0) page.write(`data: {${news.map(([name, json]) => `"${name}":${json}`).join(',')}}\n\n`);
  }
}
