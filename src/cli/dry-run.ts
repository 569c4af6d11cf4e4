import { randomUUID } from 'node:crypto';
import type { Pretences } from '../inspect/verdict.js';
import type { Api, Reply, Target, WatchSink } from '../kube/api.js';
import type { Extenders } from '../kube/extenders/extenders.js';
import { type ApiObject, type Kind, resourceName } from '../model/kinds.js';
import type { Log } from '../runtime/log.js';
import type { PodObject } from '../sim/objects.js';
import { CLAIM_KINDS, PretendedClaims } from './pretended-claims.js';

const done = <T>(value: T): Promise<Reply<T>> => Promise.resolve({ ok: true, value });
const nameOf = ({ namespace, name }: Omit<Target, 'kind'>): string => (namespace ? `${namespace}/${name}` : name);
const nodeOf = (pod: ApiObject): string | undefined => (pod.spec as { nodeName?: string } | undefined)?.nodeName;

/**
 * An API whose writes are logged and answered as if they had been made. A direct read shows a pod on its pretended
 * node, so that a commit does not try again. The real cluster's own scheduler has the last word.
 */
export function withoutWrites(api: Api, log: Log, pretences: Pretences): Api {
  const pretendedNodes = new Map<string | undefined, string>();
  const claims = new PretendedClaims(api);

  function asPretended(object: ApiObject): ApiObject {
    const nodeName = pretendedNodes.get(object.metadata.uid);
    if (nodeName && !nodeOf(object)) return { ...object, spec: { ...(object.spec as object), nodeName } };
    return claims.get(object.metadata.uid) ?? object;
  }

  function forget({ metadata: { uid } }: ApiObject): void {
    pretendedNodes.delete(uid);
    claims.overtaken(uid);
  }

  const forgetting = (kind: Kind, sink: WatchSink): WatchSink => ({
    listStarted() {
      if (kind === 'pod') pretendedNodes.clear();
      claims.relisting(kind);
      sink.listStarted();
    },
    changed(object) {
      if (kind !== 'pod' || nodeOf(object)) forget(object);
      sink.changed(object);
    },
    deleted(object) {
      forget(object);
      sink.deleted(object);
    },
    listed: (objects) => sink.listed(objects),
    listFinished: () => sink.listFinished(),
    interrupted: (outage, message) => sink.interrupted(outage, message),
    resumed: () => sink.resumed(),
  });

  function would<T>(
    message: string,
    kind: Kind,
    object: Omit<Target, 'kind'>,
    value: T,
    patch?: object,
  ): Promise<Reply<T>> {
    log.verbose(2, message, {
      resource: resourceName(kind),
      object: nameOf(object),
      patch: patch && JSON.stringify(patch),
    });
    return done(value);
  }

  return {
    watch(kind, sink) {
      if (CLAIM_KINDS.includes(kind)) claims.sinks.set(kind, sink);
      return api.watch(kind, kind === 'pod' || claims.sinks.has(kind) ? forgetting(kind, sink) : sink);
    },
    async get(target, options) {
      const reply = await api.get(target, options);
      return reply.ok ? done(asPretended(reply.value)) : reply;
    },
    async list(kind, namespace, options) {
      const reply = await api.list(kind, namespace, options);
      return reply.ok ? done(reply.value.map(asPretended)) : reply;
    },
    bind(binding, options) {
      if (!options?.dryRun) {
        pretendedNodes.set(binding.uid, binding.node);
        pretences.bound(binding.uid);
        log.verbose(2, 'Would bind', { pod: nameOf(binding), node: binding.node });
      }
      return done(undefined);
    },
    create(kind, asked) {
      const object = { ...asked, metadata: { ...asked.metadata, uid: randomUUID(), resourceVersion: '1' } };
      if (claims.sinks.has(kind)) claims.write(kind, object);
      return would('Would create', kind, object.metadata, object);
    },
    update(kind, object) {
      if (claims.sinks.has(kind)) claims.write(kind, object);
      return would('Would update', kind, object.metadata, object);
    },
    patch(target, patch) {
      const { metadata, status } = patch as Partial<PodObject>;
      const [{ reason = '', message = '' } = {}] = (target.kind === 'pod' && status?.conditions) || [];
      if (reason && metadata?.uid) pretences.told(metadata.uid, { reason, message });
      return would('Would patch', target.kind, target, undefined, patch);
    },
    remove(target, uid) {
      if (target.kind === 'pod') pretences.evicted(uid);
      return would('Would delete', target.kind, target, undefined);
    },
    emit({ reason, note }) {
      log.verbose(3, 'Would record an event', { reason: String(reason), note: String(note) });
      return done(undefined);
    },
  };
}

/** Extenders that still advise, and leave binding to the API above. */
export function withoutBinds(extenders: Extenders): Extenders {
  return {
    manages: (pod) => extenders.manages(pod),
    consult: (pod, nodes) => extenders.consult(pod, nodes),
    binds: () => false,
    bind: () => undefined,
  };
}
