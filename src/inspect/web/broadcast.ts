import { createHash } from 'node:crypto';
import type { Writable } from 'node:stream';
import type { Clock } from '../../runtime/clock.js';
import type { Snapshot } from '../page/snapshot.js';

const SHORTEST_PAUSE_MS = 1000;
/** A large and busy cluster is shown less often, so that snapshots take a fifth of the time at most. */
const PAUSE_PER_WORK = 4;

interface Part {
  readonly name: string;
  readonly json: string;
  readonly hash: string;
}

/** Gives each reader the parts of the snapshot that it lacks. Idle while nobody reads. */
export class Broadcast {
  readonly #clock: Clock;
  readonly #take: () => Promise<Snapshot>;
  /** With the hashes of the parts that each stream has had. */
  readonly #streams = new Map<Writable, readonly string[]>();
  #parts: readonly Part[] = [];
  #stale = true;
  /** Set from the start of a snapshot to the end of the pause after it. */
  #taking: Promise<void> | undefined;

  constructor(clock: Clock, take: () => Promise<Snapshot>) {
    this.#clock = clock;
    this.#take = take;
  }

  /** For the page. A browser opens only six connections to a host, so no tab may keep one. */
  async poll(known: readonly string[]): Promise<string> {
    await this.#refresh();
    return `{"known":${JSON.stringify(this.#hashes)},"news":${this.#newsFor(known) ?? '{}'}}`;
  }

  /** Sends server-sent events until the stream closes. */
  add(stream: Writable): void {
    this.#streams.set(stream, []);
    stream.on('close', () => this.#streams.delete(stream)).on('drain', () => this.#send(stream));
    if (this.#stale) void this.#refresh();
    else this.#send(stream);
  }

  /** The snapshot may have changed. */
  touch(): void {
    this.#stale = true;
    if (this.#streams.size > 0) void this.#refresh();
  }

  get #hashes(): string[] {
    return this.#parts.map(({ hash }) => hash);
  }

  #newsFor(known: readonly string[]): string | undefined {
    const news = this.#parts.filter(({ hash }) => !known.includes(hash));
    return news.length > 0 ? `{${news.map(({ name, json }) => `"${name}":${json}`).join(',')}}` : undefined;
  }

  #refresh(): Promise<void> | undefined {
    return this.#stale ? (this.#taking ??= this.#takeParts()) : this.#taking;
  }

  async #takeParts(): Promise<void> {
    this.#stale = false;
    const began = this.#clock.now();
    this.#parts = Object.entries(await this.#take()).map(([name, part]) => {
      const json = JSON.stringify(part);
      return { name, json, hash: createHash('sha1').update(name).update(json).digest('hex') };
    });
    for (const stream of this.#streams.keys()) this.#send(stream);
    this.#clock.after(Math.max(SHORTEST_PAUSE_MS, PAUSE_PER_WORK * (this.#clock.now() - began)), () => {
      this.#taking = undefined;
      if (this.#stale) this.touch();
    });
  }

  /** A stream that is not being read is passed over until it drains, so nothing piles up for it. */
  #send(stream: Writable): void {
    const known = this.#streams.get(stream);
    const news = known && !stream.writableNeedDrain && this.#newsFor(known);
    if (!news) return;
    this.#streams.set(stream, this.#hashes);
    stream.write(`data: ${news}\n\n`);
  }
}
