// Valid pods and nodes that use every field in the protobuf schemas, and many that are not there.
import type { Schema } from '../../src/kube/protobuf/message.js';
import type { Random } from '../support/random.js';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

function makers(random: Random) {
  const maybe = <T>(value: T) => (random.chance(0.6) ? value : undefined);
  const some = <T>(make: (index: number) => T) =>
    Array.from({ length: 1 + random.below(2) }, (_, index) => make(index));
  const word = () => random.pick(['a', 'zone', 'constructor', 'x'.repeat(60)]);
  const labels = () => Object.fromEntries(some(() => [word(), random.pick(['', word()])]));
  const metadata = (name: string) => ({
    name,
    labels: maybe(labels()),
    annotations: maybe({ note: random.pick(['é☃😀\n', 'long '.repeat(5000), '']) }),
  });
  return { maybe, some, word, labels, metadata };
}

export function randomPod(random: Random, name: string) {
  const { maybe, some, word, labels, metadata } = makers(random);
  const requirements = () =>
    some(() =>
      random.pick([
        { key: word(), operator: 'In', values: some(word) },
        { key: word(), operator: 'Exists' },
      ]),
    );
  const selector = () => ({ matchLabels: maybe(labels()), matchExpressions: maybe(requirements()) });
  const nodeTerm = () => ({
    matchExpressions: maybe(requirements()),
    matchFields: maybe([{ key: 'metadata.name', operator: 'In', values: ['n'] }]),
  });
  const podTerm = () => ({
    topologyKey: word(),
    labelSelector: selector(),
    namespaces: maybe(some(word)),
    namespaceSelector: maybe(selector()),
    matchLabelKeys: maybe(['same']),
    mismatchLabelKeys: maybe(['other']),
  });
  const podAffinity = () => ({
    [REQUIRED]: maybe(some(podTerm)),
    [PREFERRED]: maybe(some(() => ({ weight: 1 + random.below(100), podAffinityTerm: podTerm() }))),
  });
  const amounts = () => ({
    cpu: maybe(`${1 + random.below(2000)}m`),
    memory: maybe(random.pick(['1Gi', '1e6', '123456789'])),
  });
  let port = 1000;
  const container = (prefix: string) => (index: number) => ({
    name: `${prefix}${index}`,
    image: word(),
    env: maybe([{ name: 'A', value: 'b' }]),
    volumeMounts: maybe([{ name: 'scratch', mountPath: '/scratch' }]),
    ports: maybe([
      { containerPort: ++port, hostPort: maybe(port), hostIP: maybe('127.0.0.2'), protocol: maybe('UDP') },
    ]),
    resources: { requests: maybe(amounts()), limits: maybe({ 'example.com/gpu': '2' }) },
    restartPolicy: prefix === 'init' ? maybe('Always') : undefined,
  });
  const readOnly = () => random.chance(0.5);
  const claimSpec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
  const sources = () => [
    { persistentVolumeClaim: { claimName: word(), readOnly: readOnly() } },
    { ephemeral: { volumeClaimTemplate: { spec: claimSpec } } },
    { gcePersistentDisk: { pdName: word(), readOnly: readOnly() } },
    { awsElasticBlockStore: { volumeID: word(), readOnly: readOnly() } },
    { iscsi: { targetPortal: 'p', iqn: 'iqn.2001-04.com.example:a', lun: random.below(2), readOnly: readOnly() } },
    { rbd: { monitors: some(word), image: word(), pool: maybe(word()), readOnly: readOnly() } },
  ];
  const gated = random.chance(0.2);
  const spec = {
    containers: some(container('main')),
    initContainers: maybe(some(container('init'))),
    volumes: [
      { name: 'scratch', emptyDir: {} },
      ...(maybe(sources()) ?? []).map((source, index) => ({ name: `v${index}`, ...source })),
    ],
    restartPolicy: random.pick(['Always', 'Never']),
    nodeSelector: maybe(labels()),
    nodeName: gated ? undefined : maybe('n'),
    schedulingGates: gated ? [{ name: 'wait' }] : undefined,
    hostNetwork: random.chance(0.2),
    hostUsers: maybe(true),
    activeDeadlineSeconds: maybe(3600),
    schedulerName: maybe('tutti'),
    priorityClassName: maybe('negative'),
    runtimeClassName: maybe('heavy'),
    resources: maybe({ requests: { cpu: '64' } }),
    resourceClaims: maybe([
      { name: 'a', resourceClaimName: 'c' },
      { name: 'b', resourceClaimTemplateName: 't' },
    ]),
    tolerations: maybe([{ key: word(), value: maybe(word()), effect: maybe('NoSchedule') }, { operator: 'Exists' }]),
    affinity: maybe({
      nodeAffinity: maybe({
        [REQUIRED]: maybe({ nodeSelectorTerms: some(nodeTerm) }),
        [PREFERRED]: maybe(some(() => ({ weight: 100, preference: nodeTerm() }))),
      }),
      podAffinity: maybe(podAffinity()),
      podAntiAffinity: maybe(podAffinity()),
    }),
    topologySpreadConstraints: maybe([
      {
        maxSkew: 1 + random.below(300),
        topologyKey: word(),
        whenUnsatisfiable: 'DoNotSchedule',
        labelSelector: selector(),
        minDomains: maybe(3),
        nodeAffinityPolicy: maybe('Ignore'),
        nodeTaintsPolicy: maybe('Honor'),
        matchLabelKeys: maybe(['same']),
      },
    ]),
  };
  const statusOf = (one: { name: string }) => ({
    name: one.name,
    allocatedResources: maybe(amounts()),
    resources: maybe({ requests: amounts() }),
  });
  const status = {
    phase: random.pick(['Pending', 'Running', 'Failed']),
    startTime: maybe(random.pick(['1969-07-20T20:17:40Z', '2040-01-01T00:00:00Z'])),
    nominatedNodeName: spec.nodeName ? undefined : maybe('m'),
    conditions: maybe([
      { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'ü' },
      { type: random.pick(['DisruptionTarget', 'PodResizePending']), status: 'True', reason: 'Infeasible' },
    ]),
    containerStatuses: maybe(spec.containers.map(statusOf)),
    initContainerStatuses: maybe(spec.initContainers?.map(statusOf)),
    resourceClaimStatuses: spec.resourceClaims && maybe([{ name: 'b', resourceClaimName: maybe('made') }]),
  };
  const ownerReferences = maybe([
    { apiVersion: 'batch/v1', kind: 'Job', name: 'j', uid: 'u', controller: maybe(random.chance(0.5)) },
  ]);
  return { metadata: { ...metadata(name), ownerReferences, finalizers: ['example.com/keep'] }, spec, status };
}

export function randomNode(random: Random, name: string) {
  const { maybe, some, word, metadata } = makers(random);
  return {
    metadata: metadata(name),
    spec: {
      unschedulable: random.chance(0.5),
      taints: maybe([{ key: word(), value: maybe(word()), effect: 'NoExecute' }]),
    },
    status: {
      capacity: maybe({ cpu: '96', memory: '2Ti', pods: '110' }),
      allocatable: maybe({ cpu: '95500m', 'example.com/gpu': '8' }),
      conditions: maybe([{ type: 'Ready', status: random.pick(['True', 'False', 'Unknown']), reason: word() }]),
      images: maybe(some(() => ({ names: some(word), sizeBytes: random.pick([0, 127, 128, 2 ** 40 + 1]) }))),
    },
  };
}

/** Adds the fields that the API server of the tests is too old to store, or stores only behind a gate. */
export function withNewerFields(random: Random, { metadata, spec, status }: ReturnType<typeof randomPod>) {
  const { maybe, word } = makers(random);
  const newer = (container: object) => ({
    ...container,
    restartPolicyRules: maybe([{ action: random.pick(['Restart', 'RestartAllContainers']), exitCodes: {} }]),
    volumeMounts: maybe([{ name: 'v0', mountPath: '/v', bindMountOptions: maybe(['noexec']) }]),
  });
  const claimed = [
    { resourceClaimName: 'a', resources: { cpu: '2' } },
    { resourceClaimName: 'b', mapping: [{ name: 'cpu', quantity: '3' }] },
    { containers: ['main0'], overhead: [{ name: 'memory', perPod: maybe('1Gi'), perContainer: maybe('1Mi') }] },
  ];
  return {
    metadata,
    spec: {
      ...spec,
      containers: spec.containers.map(newer),
      initContainers: spec.initContainers?.map(newer),
      hostUsers: maybe(random.chance(0.5)),
      workloadRef: random.chance(0.1) ? { name: word(), podGroup: word() } : undefined,
      schedulingGroup: maybe({ podGroupName: word() }),
    },
    status: {
      ...status,
      allocatedResources: maybe({ cpu: '70' }),
      resources: maybe({ requests: { cpu: '80', memory: '9Gi' } }),
      nodeAllocatableResourceClaimStatuses: maybe(claimed),
    },
  };
}

type Json = Record<string, unknown>;

/** The part of an object's JSON form that a schema names. Takes each field that it meets out of `unseen`. */
export function project(object: Json, schema: Schema, unseen?: Set<unknown>): Json {
  const kept: Json = {};
  for (const field of schema) {
    const value = field && (field.type === 'inline' ? object : object[field.name]);
    if (!field || value == null) continue;
    unseen?.delete(field);
    const within = (inner: unknown) => project(inner as Json, field.schema!, unseen);
    if (field.type === 'inline') Object.assign(kept, within(value));
    else
      kept[field.name] =
        field.type === 'messages' ? (value as Json[]).map(within) : field.schema ? within(value) : value;
  }
  return kept;
}
