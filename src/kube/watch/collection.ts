// One list, or one watch, of a kind at one apiVersion.
import { type ApiObject, type Kind, KINDS } from '../../model/kinds.js';
import { type Clock, sleep } from '../../runtime/clock.js';
import type { Failure, Reply, WatchSink } from '../api.js';
import { firstLineOf, noReply } from '../failure.js';
import { collectionPath, escape, pagePath } from '../paths.js';
import { decodePage, type Page, type ProtobufKind, type WatchEvent } from '../protobuf/codec.js';
import { type ApiStatus, describeStatus, failureOf, isProtobuf, JSON_TYPE, PROTOBUF_OR_JSON } from '../replies.js';
import type { Channel } from '../transport/channel.js';
import { type Response, succeeded } from '../transport/exchange.js';
import { jsonSplitter, protobufSplitter } from './frames.js';

/** etcd counts the rest of the collection for every page, so large pages cost the server much less. */
const PROTOBUF_PAGE = 2000;
const JSON_PAGE = 500;
/** Objects reach the sink in small batches, so that the young-generation collector frees them. */
const BATCH = 250;
const PAGE_TIMEOUT_MS = 120_000;
const WATCH_SECONDS_MIN = 300;
/** Not an HTTP status: the server's bytes made no sense. */
export const DAMAGED = -1;

const damaged = (error: unknown): Failure => ({ ok: false, status: DAMAGED, message: firstLineOf(error) });

export class Collection {
  /** Where a watch carries on from. Empty until a list is whole. */
  resourceVersion = '';
  /** Whether the last watch ended in an `ERROR` event. */
  endedInError = false;
  readonly #path: string;
  readonly #protobuf: ProtobufKind | undefined;
  readonly #accept: string;

  constructor(
    private readonly kind: Kind,
    private readonly apiVersion: string,
    private readonly channel: Channel,
    private readonly clock: Clock,
    private readonly sink: WatchSink,
    private readonly signal: AbortSignal,
    namespace: string | undefined,
  ) {
    this.#path = collectionPath(kind, apiVersion, namespace);
    this.#protobuf = kind === 'pod' || kind === 'node' ? (KINDS[kind].kind as ProtobufKind) : undefined;
    this.#accept = this.#protobuf ? PROTOBUF_OR_JSON : JSON_TYPE;
  }

  /** Calls `answered` before it hands over any object. Resolves to undefined once the list is whole. */
  async list(paged: boolean, answered: () => void): Promise<Failure | undefined> {
    for (let next = this.#fetchPage(undefined, paged), first = true; ; first = false) {
      const page = this.#openPage(await next);
      if (!page.ok) return page;
      const { continue: token, resourceVersion } = page.value.metadata;
      if (token) {
        next = this.#fetchPage(token);
        // The request leaves on the next turn of the event loop. The server then works while this page is decoded.
        await sleep(this.clock, 0);
      }
      if (first && !this.signal.aborted) answered();
      const items = page.value.items[Symbol.iterator]();
      for (let more = true; more;) {
        if (this.signal.aborted) return noReply('cancelled');
        const batch = this.#nextBatch(items);
        if (!batch.ok) return batch;
        more = batch.value.length === BATCH;
        if (batch.value.length > 0) this.sink.listed(batch.value);
      }
      if (token) continue;
      this.resourceVersion = resourceVersion!;
      return undefined;
    }
  }

  /** Calls `opened` when the server accepts the watch. Resolves to undefined if an accepted watch simply ends. */
  async watch(opened: () => void): Promise<Failure | undefined> {
    // The timeout is random, so that the watches do not all reconnect at once.
    const seconds = Math.floor(WATCH_SECONDS_MIN * (1 + Math.random()));
    const query = `watch=true&allowWatchBookmarks=true&timeoutSeconds=${seconds}`;
    const ending = new AbortController();
    const end = (): void => ending.abort();
    this.signal.addEventListener('abort', end);
    let accepted = (this.endedInError = false);
    let failure: Failure | undefined;

    const response = await this.channel.call({
      method: 'GET',
      path: `${this.#path}?${query}&resourceVersion=${escape(this.resourceVersion)}`,
      accept: this.#accept,
      timeoutMs: (seconds + 30) * 1000,
      signal: ending.signal,
      stream: (contentType) => {
        accepted = true;
        opened();
        const split = this.#protobuf && isProtobuf(contentType) ? protobufSplitter(this.#protobuf) : jsonSplitter();
        return (chunk) => {
          let events: WatchEvent[] = [];
          try {
            events = split(chunk);
          } catch (error) {
            failure = damaged(error);
          }
          for (const event of events) if (!this.signal.aborted) failure ??= this.#apply(event);
          if (failure) end();
        };
      },
    });
    this.signal.removeEventListener('abort', end);
    return failure ?? (accepted ? undefined : failureOf(response));
  }

  #apply(event: WatchEvent | null): Failure | undefined {
    if (!event?.object) return damaged('an event has no object');
    const { type, object } = event;
    if (type === 'ERROR') {
      const status = object as ApiStatus;
      this.endedInError = true;
      return { ok: false, status: status.code ?? 500, message: describeStatus(status) };
    }
    const known = type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED';
    const whole = known ? this.#isWhole(object) : type === 'BOOKMARK';
    const resourceVersion = (object as Partial<ApiObject>).metadata?.resourceVersion;
    if (!whole || !resourceVersion) return damaged('an event is incomplete');
    this.resourceVersion = resourceVersion;
    if (type === 'DELETED') this.sink.deleted(object);
    else if (known) this.sink.changed(object);
    return undefined;
  }

  #isWhole(object: Partial<ApiObject> | null): boolean {
    const metadata = object?.metadata;
    return Boolean(metadata?.name && metadata.uid && (metadata.namespace || !KINDS[this.kind].namespaced));
  }

  #fetchPage(token: string | undefined, paged = true): Promise<Response> {
    const path = paged ? pagePath(this.#path, this.#protobuf ? PROTOBUF_PAGE : JSON_PAGE, token) : this.#path;
    const [accept, signal] = [this.#accept, this.signal];
    return this.channel.call({ method: 'GET', path, accept, timeoutMs: PAGE_TIMEOUT_MS, signal });
  }

  #openPage(response: Response): Reply<Page> {
    if (!succeeded(response.status)) return failureOf(response);
    try {
      const binary = this.#protobuf && isProtobuf(response.contentType);
      const page = binary
        ? decodePage(response.body, this.#protobuf)
        : parsePage(response.body, this.kind, this.apiVersion);
      if (!page.metadata.resourceVersion) throw new Error('a list has no resourceVersion');
      return { ok: true, value: page };
    } catch (error) {
      return damaged(error);
    }
  }

  #nextBatch(items: Iterator<ApiObject>): Reply<ApiObject[]> {
    const batch: ApiObject[] = [];
    try {
      while (batch.length < BATCH) {
        const item = items.next();
        if (item.done) break;
        if (!this.#isWhole(item.value)) throw new Error('an item is incomplete');
        batch.push(item.value);
      }
      return { ok: true, value: batch };
    } catch (error) {
      return damaged(error);
    }
  }
}

/** Throws on damage. Gives each item the kind and apiVersion that lists of built-in kinds leave out. */
export function parsePage(body: Buffer, kind: Kind, apiVersion: string): Page {
  const { metadata, items } = JSON.parse(body.toString()) as {
    metadata?: Page['metadata'];
    items?: ApiObject[] | null;
  };
  if (!metadata || items === undefined) throw new Error('the reply is not a list');
  const type = { apiVersion, kind: KINDS[kind].kind };
  return { metadata, items: (items ?? []).map((item) => Object.assign(item, type)) };
}
