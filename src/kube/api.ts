import type { ApiObject, Kind } from '../model/kinds.js';

export interface Target {
  readonly kind: Kind;
  readonly namespace?: string | undefined;
  readonly name: string;
}

export interface Failure {
  readonly ok: false;
  /** The HTTP status, or 0 if no reply came. After 0 or 5xx a write may still have happened. */
  readonly status: number;
  /** The server's reason and message, or the cause of the silence. */
  readonly message: string;
  readonly retryAfterMs?: number | undefined;
}

/** Calls never throw and never retry: the caller knows what is safe. */
export type Reply<T = ApiObject> = { readonly ok: true; readonly value: T } | Failure;

export interface CallOptions {
  /** `report` has its own budget and gives way to `commit`, the default. `control` is never throttled. */
  readonly lane?: 'commit' | 'report' | 'control';
  readonly subresource?: 'status';
  readonly dryRun?: boolean;
}

export interface Binding {
  readonly namespace: string;
  readonly name: string;
  /** A precondition, so that the bind cannot reach a new pod of the same name. */
  readonly uid: string;
  readonly node: string;
  readonly annotations?: Readonly<Record<string, string>> | undefined;
}

/** `absent` means that the API server does not serve the kind, so there are no such objects. */
export type Outage = 'absent' | 'forbidden' | 'failing';

export interface WatchSink {
  /** A consistent list begins. Pages of an earlier one that never finished are void. */
  listStarted(): void;
  listed(objects: readonly ApiObject[]): void;
  /** The list is whole: whatever it lacks has been deleted. */
  listFinished(): void;
  changed(object: ApiObject): void;
  deleted(object: ApiObject): void;
  /** The kind cannot be read for now. The watch keeps trying. */
  interrupted(outage: Outage, message: string): void;
  /** The watch carries on from where it was interrupted, with no need for a list. */
  resumed(): void;
}

export interface Watch {
  /** Drops the stream, and any list under way, and lists afresh at once. */
  relist(): void;
  stop(): void;
}

/** All that the scheduler asks of a cluster, real or embedded. */
export interface Api {
  /** Watched pods and nodes may carry only the fields that the model reads. */
  watch(kind: Kind, sink: WatchSink): Watch;
  /** A consistent read of the whole object. */
  get(target: Target, options?: CallOptions): Promise<Reply>;
  /** A consistent read of whole objects. */
  list(kind: Kind, namespace?: string, options?: CallOptions): Promise<Reply<ApiObject[]>>;
  bind(binding: Binding, options?: CallOptions): Promise<Reply<void>>;
  create(kind: Kind, object: ApiObject, options?: CallOptions): Promise<Reply>;
  /** Creates an event in the report lane, without paying to decode the reply. */
  emit(event: ApiObject): Promise<Reply<void>>;
  /** A PUT, refused with 409 if the object's resourceVersion is stale. */
  update(kind: Kind, object: ApiObject, options?: CallOptions): Promise<Reply>;
  /**
   * A strategic merge patch for pods, which merges conditions by type, and a JSON merge patch for the rest.
   * A `metadata.uid` or `metadata.resourceVersion` in the patch is a precondition.
   */
  patch(target: Target, patch: object, options?: CallOptions): Promise<Reply<void>>;
  /** Deletes with the object's own grace period, if it still has this UID. */
  remove(target: Target, uid: string, options?: CallOptions): Promise<Reply<void>>;
}
