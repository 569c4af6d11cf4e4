// Builders of raw API objects. `uid` and `creationTimestamp` are set only when given.
import { type ApiObject, type GroupKind, KINDS, type Kind, type ObjectMeta } from '../../src/model/kinds.js';

export const GPU = 'nvidia.com/gpu';
export const HOSTNAME = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

type Fields = Record<string, unknown>;
type Amount = string | number;

export interface ObjectOptions extends Omit<ObjectMeta, 'name'> {
  spec?: Fields;
  status?: Fields;
}

export interface SizedOptions extends ObjectOptions {
  cpu?: Amount;
  memory?: Amount;
  gpu?: Amount;
  /** Any other resources. */
  resources?: Record<string, Amount>;
}

export function object(kind: Kind, name: string, { spec, status, ...metadata }: ObjectOptions = {}): ApiObject {
  const info = KINDS[kind];
  return {
    apiVersion: info.apiVersions[0],
    kind: info.kind,
    metadata: { name, ...(info.namespaced && { namespace: 'default' }), ...metadata },
    ...(spec && { spec }),
    ...(status && { status }),
  };
}

function splitSize({ cpu, memory, gpu, resources, ...rest }: SizedOptions): [Record<string, string>, ObjectOptions] {
  const given = Object.entries({ cpu, memory, [GPU]: gpu, ...resources }).filter(([, amount]) => amount !== undefined);
  return [Object.fromEntries(given.map(([name, amount]) => [name, `${amount}`])), rest];
}

/** Has 8 cpus, 32Gi and room for 110 pods unless told otherwise. */
export function node(name: string, options: SizedOptions = {}): ApiObject {
  const [amounts, rest] = splitSize(options);
  const allocatable = { cpu: '8', memory: '32Gi', pods: '110', ...amounts };
  return object('node', name, {
    ...rest,
    labels: { [HOSTNAME]: name, ...rest.labels },
    status: { capacity: allocatable, allocatable, ...rest.status },
  });
}

/** Has one container, which asks for nothing unless told otherwise. */
export function pod(name: string, options: SizedOptions = {}): ApiObject {
  const [requests, rest] = splitSize(options);
  // The API server insists on a limit for each extended resource.
  const limits = Object.fromEntries(Object.entries(requests).filter(([resource]) => resource.includes('/')));
  const containers = [{ name: 'main', image: 'app', resources: { requests, limits } }];
  return object('pod', name, { ...rest, spec: { containers, ...rest.spec } });
}

interface DialectInfo {
  groupKind?: GroupKind;
  marks(name: string, minimum: number): ObjectOptions;
}

const DIALECT_INFO = {
  plugins: { groupKind: 'pluginsGroup', marks: (name) => ({ labels: { 'scheduling.x-k8s.io/pod-group': name } }) },
  volcano: { groupKind: 'volcanoGroup', marks: (name) => ({ annotations: { 'scheduling.k8s.io/group-name': name } }) },
  kai: { groupKind: 'kaiGroup', marks: (name) => ({ annotations: { 'pod-group-name': name } }) },
  native: { groupKind: 'nativeGroup', marks: (name) => ({ spec: { schedulingGroup: { podGroupName: name } } }) },
  koordinatorGroup: {
    groupKind: 'koordinatorGroup',
    marks: (name) => ({ labels: { 'pod-group.scheduling.sigs.k8s.io': name } }),
  },
  koordinator: {
    marks: (name, minimum) => ({
      annotations: {
        'gang.scheduling.koordinator.sh/name': name,
        'gang.scheduling.koordinator.sh/min-available': `${minimum}`,
      },
    }),
  },
  labels: {
    marks: (name, minimum) => ({
      labels: {
        'pod-group.scheduling.sigs.k8s.io/name': name,
        'pod-group.scheduling.sigs.k8s.io/min-available': `${minimum}`,
      },
    }),
  },
  kueue: {
    marks: (name, minimum) => ({
      labels: { 'kueue.x-k8s.io/pod-group-name': name },
      annotations: { 'kueue.x-k8s.io/pod-group-total-count': `${minimum}` },
    }),
  },
  yunikorn: {
    marks: (name, minMember) => ({
      labels: { 'yunikorn.apache.org/app-id': name },
      annotations: {
        'yunikorn.apache.org/task-group-name': 'main',
        'yunikorn.apache.org/task-groups': JSON.stringify([{ name: 'main', minMember, minResource: {} }]),
      },
    }),
  },
} satisfies Record<string, DialectInfo>;

export type DialectName = keyof typeof DIALECT_INFO;
export const DIALECTS = Object.keys(DIALECT_INFO) as DialectName[];

export interface GangOptions {
  /** `plugins` by default. */
  dialect?: DialectName;
  /** The size by default. */
  minimum?: number;
  namespace?: string;
  /** Koordinator's gang groups, each as `namespace/name`. */
  links?: string[];
  group?: ObjectOptions;
  /** For every member. A `uid` here is a prefix, to which the member's name is added. */
  each?: SizedOptions;
}

export interface Gang {
  groupKind: GroupKind | undefined;
  group: ApiObject | undefined;
  /** Named `name-0`, `name-1` and so on. */
  pods: ApiObject[];
  /** The group, if the dialect has one, and then the pods. */
  objects: ApiObject[];
  /** One more member, named `name-suffix`. */
  member(suffix: string | number, options?: SizedOptions): ApiObject;
}

export function gang(name: string, size: number, options: GangOptions = {}): Gang {
  const { dialect = 'plugins', minimum = size, namespace = 'default', links, each = {} } = options;
  const { groupKind, marks }: DialectInfo = DIALECT_INFO[dialect];
  const common = {
    namespace,
    ...(links && { annotations: { 'gang.scheduling.koordinator.sh/groups': JSON.stringify(links) } }),
  };
  const spec = dialect === 'native' ? { schedulingPolicy: { gang: { minCount: minimum } } } : { minMember: minimum };
  const group = groupKind && object(groupKind, name, merge(common, { spec }, options.group ?? {}));
  const member: Gang['member'] = (suffix, own = {}) => {
    const uid = each.uid === undefined ? {} : { uid: `${each.uid}${name}-${suffix}` };
    return pod(`${name}-${suffix}`, merge(common, marks(name, minimum), each, uid, own));
  };
  const pods = Array.from({ length: size }, (_, index) => member(index));
  return { groupKind, group, pods, objects: group ? [group, ...pods] : pods, member };
}

/** Later options win, field by field within labels, annotations and spec. */
function merge(...layers: SizedOptions[]): SizedOptions {
  return layers.reduce((under, over) => ({
    ...under,
    ...over,
    ...(over.labels && { labels: { ...under.labels, ...over.labels } }),
    ...(over.annotations && { annotations: { ...under.annotations, ...over.annotations } }),
    ...(over.spec && { spec: { ...under.spec, ...over.spec } }),
  }));
}
