import { setTimeout as sleep } from 'node:timers/promises';
import { utf8 } from '../../dist/kube/transport/bytes.js';
import { Channel } from '../../dist/kube/transport/channel.js';
import { Credentials } from '../../dist/kube/auth/credentials.js';
import { Endpoint } from '../../dist/kube/transport/endpoint.js';
import { type Request, type Response, succeeded } from '../../dist/kube/transport/exchange.js';
import { loadAccess } from '../../dist/kube/auth/kubeconfig.js';
import { groupPath } from '../../dist/kube/paths.js';
import { failureOf } from '../../dist/kube/replies.js';
import { type ApiObject, KINDS } from '../../dist/model/kinds.js';
import { silentLog } from '../../dist/runtime/log.js';
import { systemClock } from '../../dist/runtime/clock.js';

const PARALLEL = 48;
const ATTEMPTS = 5;
const JSON_TYPE = 'application/json';
const PLURALS = new Map<unknown, string>(Object.values(KINDS).map(({ kind, plural }) => [kind, plural]));
const WRITE_METRIC =
  /^apiserver_request_total\{.*\bresource="(pods|events|podgroups)".*\bsubresource="(\w*)",verb="(POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$/gm;

const pluralOf = ({ kind }: ApiObject): string => PLURALS.get(kind) ?? `${kind!.toLowerCase()}s`;

function collectionOf(object: ApiObject): string {
  const { namespace } = object.metadata;
  return `${groupPath(object.apiVersion!)}${namespace ? `/namespaces/${namespace}` : ''}/${pluralOf(object)}`;
}

/** Stops at the first failure, and throws it once the calls under way have ended. */
export async function inParallel<T>(items: Iterable<T>, work: (item: T) => Promise<void>): Promise<void> {
  const queue = (function* () {
    yield* items;
  })();
  const lanes = Array.from({ length: PARALLEL }, async () => {
    for (const item of queue) await work(item);
  });
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}

/** The load test's own writes. It remembers what it has made, and can delete nothing else. */
export class Client {
  readonly #channel: Channel;
  readonly #made = new Set<string>();
  readonly #ownWrites = new Map<string, number>();

  private constructor(channel: Channel) {
    this.#channel = channel;
  }

  static async open(kubeconfig: string): Promise<Client> {
    const access = loadAccess({ kubeconfig });
    const credentials = await Credentials.load(access, systemClock, silentLog);
    return new Client(new Channel(new Endpoint(access.cluster), credentials, systemClock, 5000));
  }

  /** Every name is new, or in a new namespace, so a conflict means that a retry or a controller got there first. */
  async create(object: ApiObject): Promise<void> {
    const collection = collectionOf(object);
    const path = `${collection}/${object.metadata.name}`;
    const response = await this.#write('POST', collection, pluralOf(object), object);
    if (response.status < 400 || response.status >= 500 || response.status === 409) this.#made.add(path);
    if (!succeeded(response.status) && response.status !== 409)
      throw new Error(`cannot create ${path}: ${failureOf(response).message}`);
  }

  remove(object: ApiObject): Promise<void> {
    return this.#remove(`${collectionOf(object)}/${object.metadata.name}`);
  }

  /** Deletes what was made in one namespace, or anywhere: the contents first, and the namespaces last. */
  async removeAll(namespace?: string): Promise<void> {
    const paths = [...this.#made].filter((path) => !namespace || path.includes(`/namespaces/${namespace}/`));
    const depth = (path: string): number => (/\/namespaces\/.*\//.test(path) ? 0 : path.includes('/nodes/') ? 1 : 2);
    for (const level of [0, 1, 2])
      await inParallel(
        paths.filter((path) => depth(path) === level),
        (path) => this.#remove(path),
      );
  }

  /** Requests by others to write pods, events and groups, such as `POST pods/binding`. Undefined if it may not ask. */
  async writes(): Promise<Map<string, number> | undefined> {
    const response = await this.#channel.call({ method: 'GET', path: '/metrics', accept: '*/*', timeoutMs: 60_000 });
    if (!succeeded(response.status)) return undefined;
    const counts = new Map([...this.#ownWrites].map(([key, count]) => [key, -count]));
    for (const [, resource, subresource, verb, count] of response.body.toString().matchAll(WRITE_METRIC)) {
      const key = `${verb} ${resource}${subresource && `/${subresource}`}`;
      counts.set(key, (counts.get(key) ?? 0) + Number(count));
    }
    return counts;
  }

  close(): void {
    this.#channel.close();
  }

  async #remove(path: string): Promise<void> {
    if (!this.#made.has(path)) return;
    // No kubelet will confirm that a pod has stopped.
    const response = await this.#write('DELETE', `${path}?gracePeriodSeconds=0`, path.split('/').at(-2)!);
    if (!succeeded(response.status) && response.status !== 404)
      throw new Error(`cannot delete ${path}: ${failureOf(response).message}`);
    this.#made.delete(path);
  }

  async #write(method: Request['method'], path: string, plural: string, object?: ApiObject): Promise<Response> {
    const body = object && { contentType: JSON_TYPE, body: utf8(JSON.stringify(object)) };
    const request = { method, path, accept: JSON_TYPE, timeoutMs: 60_000, discard: true, ...body };
    for (let attempt = 1; ; attempt++) {
      const response = await this.#channel.call(request);
      const { status } = response;
      if (status !== 0)
        this.#ownWrites.set(`${method} ${plural}`, (this.#ownWrites.get(`${method} ${plural}`) ?? 0) + 1);
      if (attempt === ATTEMPTS || (status !== 0 && status !== 429 && status < 500)) return response;
      await sleep(1000 * (Number(response.retryAfter) || attempt / 2));
    }
  }
}
