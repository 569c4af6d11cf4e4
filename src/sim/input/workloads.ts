import { ownerName, ownersOf, parseController, qualifiedKind } from '../../model/controller.js';
import type { ApiObject } from '../../model/kinds.js';
import { labelsOf } from '../../model/labels.js';
import { fieldsAt, kindOf } from '../objects.js';
import { EXPANSIONS, replicasOf } from './built-in-workloads.js';
import { PODS_MAX, tooManyPods } from './made-pods.js';
import { sizeOfRoles } from './operators/blueprint.js';
import { objectsOf } from './operators/expand.js';
import { hasEnded, isSuspended, OPERATORS } from './operators/operators.js';

// Decides which of an input's workloads still need their pods made.
const NAMES_IN_NOTE = 3;

export const WORKLOAD_TYPES = [...EXPANSIONS.keys(), ...OPERATORS.keys()];

const typeOf = ({ apiVersion, kind }: ApiObject): string => `${apiVersion} ${kind}`;

export function isWorkload(object: ApiObject): boolean {
  return EXPANSIONS.has(typeOf(object)) || OPERATORS.has(typeOf(object));
}

/** Such as `default pytorchjob/bert`. */
function keyOf(
  namespace: string | undefined,
  { apiVersion = '', kind = '', name }: { apiVersion?: string; kind?: string; name: string },
): string {
  return `${namespace || 'default'} ${ownerName({ kind: qualifiedKind(String(kind), String(apiVersion)), name })}`;
}

const ownKey = ({ apiVersion, kind, metadata: { namespace, name } }: ApiObject): string =>
  keyOf(kind?.startsWith('Cluster') ? '' : namespace, { apiVersion: apiVersion!, kind: kind!, name });

export class Workloads {
  /** How many unfinished pods each owner has, if it has any pod at all. */
  readonly #withPods = new Map<string, number>();
  /** The groups that have been made, as `namespace/name`. */
  readonly #made = new Set<string>();
  /** Of namesakes, the last one given replaces the others. */
  readonly #present = new Map<string, ApiObject>();
  /** The PodGroups of the input, by their owners. */
  readonly #groups = new Map<string, ApiObject>();
  /** The workloads that each note is about. */
  readonly #noted = new Map<string, string[]>();
  readonly #now: number;
  #podsLeft = PODS_MAX;

  constructor(objects: readonly ApiObject[], now: number) {
    this.#now = now;
    for (const object of objects) if (isWorkload(object)) this.#present.set(ownKey(object), object);
    for (const object of this.#present.size > 0 ? objects : []) {
      const { namespace, ownerReferences = [] } = object.metadata;
      if (object.kind === 'PodGroup' && kindOf(object))
        for (const owner of ownerReferences) this.#groups.set(keyOf(namespace, owner), object);
      if (object.kind !== 'Pod') continue;
      const keys = ownerReferences.flatMap((owner) => {
        // A dump seldom holds what stands between a Deployment or a JobSet and its pods, but their labels give the link.
        const names = ownersOf({
          labels: labelsOf(object),
          controller: parseController([{ ...owner, controller: true }]),
        });
        return names.map((name) => `${namespace || 'default'} ${name}`);
      });
      const isOver = /^(Succeeded|Failed)$/.test(String(fieldsAt(object, 'status').phase));
      for (const key of new Set(keys)) this.#withPods.set(key, (this.#withPods.get(key) ?? 0) + Number(!isOver));
    }
  }

  expand(workload: ApiObject): Iterable<ApiObject> {
    const { namespace, ownerReferences = [], deletionTimestamp, uid } = workload.metadata;
    const key = ownKey(workload);
    if (deletionTimestamp || this.#present.get(key) !== workload || hasEnded(workload)) return [];
    if (ownerReferences.some((owner) => this.#present.has(keyOf(namespace, owner)))) return [];

    const spec = fieldsAt(workload, 'spec');
    const find = (kind: string, name: unknown): ApiObject | undefined =>
      this.#present.get(
        ownKey({ apiVersion: workload.apiVersion!, kind, metadata: { namespace, name: String(name) } }),
      );
    const blueprint = OPERATORS.get(typeOf(workload))?.(workload, spec, find);
    const size = blueprint?.groups.reduce((sum, { roles }) => sum + sizeOfRoles(roles), 0) ?? replicasOf(workload);
    const present = this.#withPods.get(key);
    // With no UID it is a new job, and the finished pods of its name are an earlier one's.
    if (present !== undefined && (uid || present > 0))
      return uid && present === size
        ? []
        : this.#note(workload, 'it has pods already, so none is added, changed or removed');
    if (isSuspended(workload)) return this.#note(workload, 'it is suspended, so it has no pods');

    if (!(size >= 0)) throw new Error('the number of pods must not be negative');
    if ((this.#podsLeft -= size) < 0) throw tooManyPods();
    if (!blueprint) return EXPANSIONS.get(typeOf(workload))!(workload, spec, size);

    const { groups, assumed = [] } = blueprint;
    if (assumed.some(Boolean)) this.#note(workload, `assumed that ${assumed.filter(Boolean).join(', and that ')}`);
    const existing = groups.length === 1 ? this.#groups.get(key) : undefined;
    return groups.flatMap((group) => [
      ...objectsOf(workload, { ...group, name: this.#freeName(workload, group.name) }, this.#now, existing),
    ]);
  }

  /** Jobs of two kinds may share a name, and their groups must not. */
  #freeName({ metadata: { namespace = 'default' } }: ApiObject, wanted: string): string {
    let name = wanted;
    for (let serial = 2; this.#made.has(`${namespace}/${name}`); serial++) name = `${wanted}-${serial}`;
    this.#made.add(`${namespace}/${name}`);
    return name;
  }

  /** One for each kind and thing said of it. */
  notes(): string[] {
    return Array.from(this.#noted, ([key, names]) => {
      const more = names.length > NAMES_IN_NOTE ? ` and ${names.length - NAMES_IN_NOTE} more` : '';
      return key.replace(':', () => ` ${names.slice(0, NAMES_IN_NOTE).join(', ')}${more}:`);
    });
  }

  #note({ kind, metadata }: ApiObject, note: string): [] {
    const key = `${kind}: ${note}`;
    (this.#noted.get(key) ?? this.#noted.set(key, []).get(key)!).push(metadata.name);
    return [];
  }
}
