import { isDeepStrictEqual } from 'node:util';
import type { Binding, CallOptions } from '../kube/api.js';
import { type ApiObject, type Kind, KINDS, type ObjectMeta } from '../model/kinds.js';
import type { Clock } from '../runtime/clock.js';
import { admit } from './admission.js';
import {
  type Address,
  addressOf,
  extended,
  hasFinished,
  type PodObject,
  Refusal,
  rememberLast,
  timestamp,
} from './objects.js';
import { applyPatch } from './patch.js';
import { Store } from './store.js';

const UID_PREFIX = '00000000-0000-4000-8000';
const DEFAULT_GRACE_SECONDS = 30;
const CLIENT_METADATA = new Set(['labels', 'annotations', 'finalizers', 'ownerReferences']);
/** Kinds with no status subresource, whose status is written with the rest of the object. */
const INLINE_STATUS = new Set<Kind>([
  'volcanoGroup',
  'koordinatorGroup',
  'lease',
  'configMap',
  'priorityClass',
  'storageClass',
  'tokenReview',
  'accessReview',
]);

/** A deletion waits for its grace to be cut to 0 by the kubelet, and for its finalizers. */
export type DeletingMeta = ObjectMeta & { readonly deletionGracePeriodSeconds?: number | undefined };

/** The API server's rules for each verb. A request that it would refuse throws a Refusal. */
export class Server {
  readonly store = new Store();
  readonly unserved = new Set<Kind>();
  private serial = 0;

  constructor(private readonly clock: Clock) {}

  read(address: Address, options?: CallOptions): ApiObject {
    this.route(address.kind, options);
    const object = this.store.get(address);
    if (!object) throw new Refusal(404, `NotFound: ${describe(address)} not found`);
    return object;
  }

  list(kind: Kind, namespace?: string): ApiObject[] {
    this.route(kind);
    return this.store.list(kind, namespace);
  }

  create(kind: Kind, object: ApiObject, options?: CallOptions): ApiObject {
    const address = addressOf(kind, object);
    if (this.store.get(address)) throw new Refusal(409, `AlreadyExists: ${describe(address)} already exists`);
    const { apiVersions, kind: kindName } = KINDS[kind];
    const typed = { apiVersion: apiVersions[0]!, kind: kindName, ...object };
    return this.insert(kind, INLINE_STATUS.has(kind) ? typed : withStatus(typed, undefined), options);
  }

  /** Creates an object, keeping any UID, age and status that it comes with. */
  insert(kind: Kind, object: ApiObject, options?: CallOptions): ApiObject {
    this.route(kind);
    const admitted = admit(kind, object, this.store);
    const given = admitted.metadata;
    const metadata: { -readonly [K in keyof ObjectMeta]: ObjectMeta[K] } = extended(given, {
      uid: given.uid || this.nextUid(),
      creationTimestamp: given.creationTimestamp || timestamp(this.clock.now()),
      generation: given.generation || 1,
    });
    if (KINDS[kind].namespaced) metadata.namespace ||= 'default';
    else if ('namespace' in metadata) delete metadata.namespace;
    if (options?.dryRun) return { ...admitted, metadata };
    const { namespace } = metadata;
    if (namespace && !this.unserved.has('namespace') && !this.store.get({ kind: 'namespace', name: namespace })) {
      this.insert('namespace', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    }
    return this.store.put(kind, { ...admitted, metadata });
  }

  update(kind: Kind, object: ApiObject, options?: CallOptions): ApiObject {
    const address = addressOf(kind, object);
    const before = this.read(address, options);
    const { uid, resourceVersion } = object.metadata;
    if (uid) checkUid(address, before, uid);
    if (resourceVersion && resourceVersion !== before.metadata.resourceVersion) {
      throw conflict(
        address,
        'the object has been modified; please apply your changes to the latest version and try again',
      );
    }
    let after = INLINE_STATUS.has(kind) ? object : withStatus(object, before.status);
    if (options?.subresource) {
      // The status subresource of a custom resource lets no label or annotation through.
      const metadata = kind === 'pod' || kind === 'node' ? object.metadata : before.metadata;
      after = withStatus({ ...before, metadata }, object.status);
    }
    return options?.dryRun ? after : this.replace(kind, before, after);
  }

  patch(address: Address, patch: object, options?: CallOptions): ApiObject {
    const before = this.read(address, options);
    const after = applyPatch(before, patch, address.kind === 'pod') as ApiObject;
    if (after.metadata.uid !== before.metadata.uid) {
      throw new Refusal(422, `Invalid: ${describe(address)} is invalid: metadata.uid: field is immutable`);
    }
    return this.update(address.kind, after, options);
  }

  /** Writes a new version, status and all, with the metadata that the server owns. A write that changes nothing is none. */
  replace(kind: Kind, before: ApiObject, object: ApiObject): ApiObject {
    const owned = Object.fromEntries(Object.entries(before.metadata).filter(([field]) => !CLIENT_METADATA.has(field)));
    const after = { ...object, metadata: { ...object.metadata, ...owned } };
    if (isDeepStrictEqual(before, after)) return before;
    const changed = (field: string): boolean => !isDeepStrictEqual(before[field], object[field]);
    if (changed('spec') || (INLINE_STATUS.has(kind) && changed('status'))) {
      after.metadata.generation = (before.metadata.generation ?? 0) + 1;
    }
    return this.putOrRemove(kind, after);
  }

  /** Checks neither that the pod fits nor that the node exists. */
  bind({ namespace, name, uid, node, annotations }: Binding, options?: CallOptions): void {
    const address = { kind: 'pod', namespace, name } as const;
    const pod = this.read(address) as PodObject;
    checkUid(address, pod, uid);
    if (pod.metadata.deletionTimestamp)
      throw conflict(address, `pod ${name} is being deleted, cannot be assigned to a host`);
    if (pod.spec.nodeName) throw conflict(address, `pod ${name} is already assigned to node "${pod.spec.nodeName}"`);
    if (pod.spec.schedulingGates?.length) throw conflict(address, `pod ${name} has non-empty .spec.schedulingGates`);
    if (options?.dryRun) return;
    const { metadata } = pod;
    this.store.put('pod', {
      ...pod,
      metadata: annotations
        ? extended(metadata, { annotations: extended(metadata.annotations, annotations) })
        : metadata,
      spec: extended(pod.spec, { nodeName: node }),
      status: scheduledStatus(pod.status, timestamp(this.clock.now())),
    });
  }

  remove(
    address: Address,
    uid: string | undefined,
    options?: CallOptions & { graceSeconds?: number | undefined },
  ): void {
    const object = this.read(address);
    if (uid !== undefined) checkUid(address, object, uid);
    if (options?.dryRun) return;
    const before: DeletingMeta = object.metadata;
    const seconds = address.kind === 'pod' ? graceOf(object as PodObject, options?.graceSeconds) : 0;
    // A second delete can only shorten the grace.
    if (before.deletionTimestamp && seconds >= (before.deletionGracePeriodSeconds ?? Infinity)) return;
    if (seconds === 0 && !before.finalizers?.length) return this.store.remove(address.kind, object);
    const metadata: DeletingMeta = {
      ...before,
      generation: (before.generation ?? 0) + (before.deletionTimestamp ? 0 : 1),
      deletionTimestamp: timestamp(this.clock.now() + seconds * 1000),
      deletionGracePeriodSeconds: seconds,
    };
    this.store.put(address.kind, { ...object, metadata });
  }

  private putOrRemove(kind: Kind, object: ApiObject): ApiObject {
    const { deletionGracePeriodSeconds, finalizers }: DeletingMeta = object.metadata;
    if (deletionGracePeriodSeconds !== 0 || finalizers?.length) return this.store.put(kind, object);
    this.store.remove(kind, object);
    return object;
  }

  private nextUid(): string {
    // Joined, because the result of a template would keep its parts as well.
    return [UID_PREFIX, (++this.serial).toString(16).padStart(12, '0')].join('-');
  }

  private route(kind: Kind, options?: CallOptions): void {
    if (this.unserved.has(kind) || (options?.subresource && INLINE_STATUS.has(kind))) {
      throw new Refusal(404, 'NotFound: the server could not find the requested resource');
    }
  }
}

const scheduledStatus = rememberLast((status: PodObject['status'], lastTransitionTime: string) => ({
  ...status,
  conditions: [
    ...(status.conditions ?? []).filter(({ type }) => type !== 'PodScheduled'),
    { type: 'PodScheduled', status: 'True', lastTransitionTime },
  ],
}));

function graceOf(pod: PodObject, askedSeconds: number | undefined): number {
  if (!pod.spec.nodeName || hasFinished(pod)) return 0;
  return askedSeconds ?? pod.spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
}

function withStatus(object: ApiObject, status: unknown): ApiObject {
  const copy = { ...object, status };
  if (status === undefined) delete copy.status;
  return copy;
}

function checkUid(address: Address, { metadata }: ApiObject, uid: string): void {
  if (uid === metadata.uid) return;
  throw conflict(address, `Precondition failed: UID in precondition: ${uid}, UID in object meta: ${metadata.uid}`);
}

function conflict(address: Address, cause: string): Refusal {
  return new Refusal(409, `Conflict: Operation cannot be fulfilled on ${describe(address)}: ${cause}`);
}

function describe({ kind, name }: Address): string {
  return `${KINDS[kind].plural} "${name}"`;
}
