// What the stand-in controllers share.
import type { ApiObject, Kind, ObjectMeta } from '../model/kinds.js';
import type { EmbeddedCluster } from './cluster.js';
import { addressOf } from './objects.js';

/** Calls `act`, from a timer, with the newest version of each object that `needsWork`, now or later. Returns a stop. */
export function reconcile(
  cluster: EmbeddedCluster,
  kind: Kind,
  needsWork: (object: ApiObject) => boolean,
  act: (object: ApiObject) => void,
): () => void {
  let stopped = false;
  const see = (object: ApiObject): void => {
    if (!needsWork(object)) return;
    cluster.clock.after(0, () => {
      const newest = cluster.get(addressOf(kind, object));
      if (!stopped && newest && needsWork(newest)) act(newest);
    });
  };
  cluster.objects(kind).forEach(see);
  const unsubscribe = cluster.onChange((change) => change.kind === kind && change.after && see(change.after));
  return () => {
    stopped = true;
    unsubscribe();
  };
}

/** The metadata of a claim that is made for one pod. */
export function claimMetadata(
  { apiVersion = 'v1', kind = 'Pod', metadata: { namespace, name, uid } }: ApiObject,
  suffix: string,
): ObjectMeta {
  const ownerReferences = [{ apiVersion, kind, name, uid: uid!, controller: true }];
  return { namespace, name: `${name}-${suffix}`, ownerReferences };
}
