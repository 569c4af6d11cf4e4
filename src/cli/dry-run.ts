import type { Api, Reply, Target, WatchSink } from '../kube/api.js';
import type { Extenders } from '../kube/extenders.js';
import { resourceName, type ApiObject, type Kind } from '../model/kinds.js';
import type { Log } from '../runtime/log.js';

const done = <T>(value: T): Promise<Reply<T>> => Promise.resolve({ ok: true, value });
const nameOf = ({ namespace, name }: Omit<Target, 'kind'>): string => (namespace ? `${namespace}/${name}` : name);
const nodeOf = (pod: ApiObject): string | undefined => (pod.spec as { nodeName?: string } | undefined)?.nodeName;

/**
 * An API whose writes are logged and answered as if they had been made. A direct read shows a pod on its pretended
 * node, so that a commit does not try again. Watches show the real cluster, whose own scheduler has the last word.
 */
export function withoutWrites(api: Api, log: Log): Api {
  const pretendedNodes = new Map<string | undefined, string>();

  function asPretended(object: ApiObject): ApiObject {
    const nodeName = pretendedNodes.get(object.metadata.uid);
    return nodeName && !nodeOf(object) ? { ...object, spec: { ...(object.spec as object), nodeName } } : object;
  }

  const forgetting = (sink: WatchSink): WatchSink => ({
    listStarted() {
      pretendedNodes.clear();
      sink.listStarted();
    },
    changed(pod) {
      if (nodeOf(pod)) pretendedNodes.delete(pod.metadata.uid);
      sink.changed(pod);
    },
    deleted(pod) {
      pretendedNodes.delete(pod.metadata.uid);
      sink.deleted(pod);
    },
    listed: (pods) => sink.listed(pods),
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
    log.info(message, { resource: resourceName(kind), object: nameOf(object), patch: patch && JSON.stringify(patch) });
    return done(value);
  }

  return {
    watch: (kind, sink) => api.watch(kind, kind === 'pod' ? forgetting(sink) : sink),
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
        log.info('Would bind', { pod: nameOf(binding), node: binding.node });
      }
      return done(undefined);
    },
    create: (kind, object) => would('Would create', kind, object.metadata, object),
    update: (kind, object) => would('Would update', kind, object.metadata, object),
    patch: (target, patch) => would('Would patch', target.kind, target, undefined, patch),
    remove: (target) => would('Would delete', target.kind, target, undefined),
    emit({ reason, note }) {
      log.verbose(2, 'Would record an event', { reason: String(reason), note: String(note) });
      return done(undefined);
    },
  };
}

/** Extenders that still advise, and leave binding to the API above. */
export function withoutBinds(extenders: Extenders): Extenders {
  return {
    manages: (pod) => extenders.manages(pod),
    consult: (pod, nodes) => extenders.consult(pod, nodes),
    bind: () => undefined,
  };
}
