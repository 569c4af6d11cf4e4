import { fields, list, text } from './raw.js';
import type { Pod } from './types.js';

// Who made a pod, under the names that people type.

/** `kept` is returned if it is equal to the result. */
export function parseController(owners: unknown, kept?: Pod['controller']): Pod['controller'] {
  for (const item of list(owners)) {
    const { controller, apiVersion, kind: bareKind, name, uid } = fields(item);
    if (controller !== true) continue;
    const kind = qualifiedKind(text(bareKind) ?? '', text(apiVersion) ?? '');
    if (kept && kept.uid === uid && kept.name === name && kept.kind === kind) return kept;
    return { kind, name: text(name) ?? '', uid: text(uid) ?? '' };
  }
  return undefined;
}

/** A custom resource may borrow a built-in kind's name, as OpenKruise's StatefulSet does. */
export function qualifiedKind(kind: string, apiVersion: string): string {
  return apiVersion.includes('.') ? `${kind}.${apiVersion.split('/')[0]}` : kind;
}

/** As kubectl takes it: `job/train`, `vcjob/train`, `pytorchjob/train`. */
export function ownerName({ kind, name }: { readonly kind: string; readonly name: string }): string {
  return `${kind === 'Job.batch.volcano.sh' ? 'vcjob' : kind.split('.')[0]!.toLowerCase()}/${name}`;
}

/** Where other objects stand between a job and its pods, its operator leaves the job's name in a label. */
const OWNER_LABELS = Object.entries({
  jobset: 'jobset.sigs.k8s.io/jobset-name',
  leaderworkerset: 'leaderworkerset.sigs.k8s.io/name',
  sparkapplication: 'sparkoperator.k8s.io/app-name',
  raycluster: 'ray.io/cluster',
});

/** The objects that a pod belongs to, the best known first. A static pod's Node is not one. */
export function ownersOf({ labels, controller }: Pick<Pod, 'labels' | 'controller'>): string[] {
  const owners = OWNER_LABELS.flatMap(([kind, key]) => (labels.get(key) ? `${kind}/${labels.get(key)}` : []));
  const hash = `-${labels.get('pod-template-hash')}`;
  if (controller?.kind === 'ReplicaSet' && controller.name.endsWith(hash))
    owners.push(`deployment/${controller.name.slice(0, -hash.length)}`);
  if (controller && controller.kind !== 'Node') owners.push(ownerName(controller));
  // These two can only be guessed: a TrainJob's JobSet has its name, and a RayJob's cluster adds a suffix.
  const guesses = owners.flatMap((owner) => [
    owner.replace(/^jobset\//, 'trainjob/'),
    owner.replace(/^raycluster\/(.+?)(-raycluster)?-[a-z\d]{5}$/, 'rayjob/$1'),
  ]);
  return [...new Set([...owners, ...guesses])];
}
