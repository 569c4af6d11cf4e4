import { type ApiObject, type Kind, KINDS } from '../model/kinds.js';
import type { Api, Binding, CallOptions, Reply, Target, Watch, WatchSink } from './api.js';
import { type Bytes, utf8 } from './transport/bytes.js';
import { parsePage } from './watch/collection.js';
import type { Discovery } from './watch/discovery.js';
import { type Request, type Response, succeeded } from './transport/exchange.js';
import { firstLineOf, noReply } from './failure.js';
import type { Sender } from './flow/lane.js';
import { collectionPath, escape, pagePath } from './paths.js';
import { encodeBinding, PROTOBUF } from './protobuf/codec.js';
import { emptyReply, failureOf, JSON_TYPE, jsonReply, PROTOBUF_OR_JSON } from './replies.js';

type LaneName = NonNullable<CallOptions['lane']>;
type Outgoing = Pick<Request, 'method' | 'path' | 'contentType' | 'body'>;

const TIMEOUTS_MS: Record<LaneName, number> = { commit: 30_000, report: 60_000, control: 10_000 };
const PAGE = 500;
const REPORT: CallOptions = { lane: 'report' };

const json = (value: object): Bytes => utf8(JSON.stringify(value));

/** The Api of a real cluster. */
export class HttpApi implements Api {
  constructor(
    private readonly lanes: Record<LaneName, Sender>,
    private readonly discovery: Discovery,
    private readonly mayWrite: () => boolean,
    readonly watch: (kind: Kind, sink: WatchSink) => Watch,
  ) {}

  get(target: Target, options?: CallOptions): Promise<Reply> {
    return this.call({ method: 'GET', path: this.pathOf(target, options) }, options, jsonReply<ApiObject>);
  }

  async list(kind: Kind, namespace?: string, options?: CallOptions): Promise<Reply<ApiObject[]>> {
    const apiVersion = this.discovery.versionOf(kind);
    const collection = collectionPath(kind, apiVersion, namespace);
    const objects: ApiObject[] = [];
    let token: string | undefined;
    do {
      const path = pagePath(collection, PAGE, token);
      const response = await this.call({ method: 'GET', path }, options, (whole) => whole);
      if (!succeeded(response.status)) return failureOf(response);
      try {
        const page = parsePage(response.body, kind, apiVersion);
        for (const item of page.items) objects.push(item);
        token = page.metadata.continue;
      } catch (error) {
        return noReply(`the reply is damaged: ${firstLineOf(error)}`);
      }
    } while (token);
    return { ok: true, value: objects };
  }

  bind(binding: Binding, options?: CallOptions): Promise<Reply<void>> {
    const path = `/api/v1/namespaces/${escape(binding.namespace)}/pods/${escape(binding.name)}/binding`;
    return this.call(
      { method: 'POST', path, contentType: PROTOBUF, body: encodeBinding(binding) },
      options,
      emptyReply,
    );
  }

  create(kind: Kind, object: ApiObject, options?: CallOptions): Promise<Reply> {
    return this.call(this.creation(kind, object), options, jsonReply<ApiObject>);
  }

  emit(event: ApiObject): Promise<Reply<void>> {
    return this.call(this.creation('event', event), REPORT, emptyReply);
  }

  update(kind: Kind, object: ApiObject, options?: CallOptions): Promise<Reply> {
    const { namespace, name } = object.metadata;
    const path = this.pathOf({ kind, namespace, name }, options, object.apiVersion);
    const body = this.serialize(kind, object);
    return this.call({ method: 'PUT', path, contentType: JSON_TYPE, body }, options, jsonReply<ApiObject>);
  }

  patch(target: Target, patch: object, options?: CallOptions): Promise<Reply<void>> {
    const contentType = `application/${target.kind === 'pod' ? 'strategic-merge' : 'merge'}-patch+json`;
    const path = this.pathOf(target, options);
    return this.call({ method: 'PATCH', path, contentType, body: json(patch) }, options, emptyReply);
  }

  remove(target: Target, uid: string, options?: CallOptions): Promise<Reply<void>> {
    // When a delete has a body, the server ignores the options in its query.
    const body = json({ preconditions: { uid }, dryRun: options?.dryRun ? ['All'] : undefined });
    return this.call(
      { method: 'DELETE', path: this.pathOf(target), contentType: JSON_TYPE, body },
      options,
      emptyReply,
    );
  }

  private creation(kind: Kind, object: ApiObject): Outgoing {
    const path = collectionPath(kind, object.apiVersion ?? this.discovery.versionOf(kind), object.metadata.namespace);
    return { method: 'POST', path, contentType: JSON_TYPE, body: this.serialize(kind, object) };
  }

  private serialize(kind: Kind, object: ApiObject): Bytes {
    if (object.apiVersion && object.kind) return json(object);
    return json({ apiVersion: this.discovery.versionOf(kind), kind: KINDS[kind].kind, ...object });
  }

  private pathOf({ kind, namespace, name }: Target, options?: CallOptions, apiVersion?: string): string {
    const collection = collectionPath(kind, apiVersion ?? this.discovery.versionOf(kind), namespace);
    // Without a name the path would be the collection's, where a delete takes everything.
    return `${collection}/${escape(name || ' ')}${options?.subresource ? `/${options.subresource}` : ''}`;
  }

  private call<T>(outgoing: Outgoing, options: CallOptions | undefined, decode: (response: Response) => T): Promise<T> {
    const { method, path, contentType, body } = outgoing;
    const lane = options?.lane ?? 'commit';
    const writes = method !== 'GET';
    const discard = decode === emptyReply;
    const request: Request = {
      method,
      path: writes && options?.dryRun ? `${path}?dryRun=All` : path,
      // A reply that nobody reads is cheapest for the server to write as protobuf.
      accept: discard ? PROTOBUF_OR_JSON : JSON_TYPE,
      contentType,
      body,
      timeoutMs: TIMEOUTS_MS[lane],
      fence: writes && lane !== 'control' ? this.mayWrite : undefined,
      discard,
    };
    return new Promise((resolve) => this.lanes[lane].send(request, (response) => resolve(decode(response))));
  }
}
