// Builders for storage and device objects, and a world that runs their controllers.
import { runClaimController } from '../../src/sim/claim-controller.js';
import { runVolumeController } from '../../src/sim/volume-controller.js';
import { HOSTNAME, node, object } from '../support/objects.js';
import { World } from '../support/world.js';

export const DRIVER = 'gpu.example.com';
export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const nodes = (count, options = {}) => times(count, (index) => node(`n${index}`, options));
export const cel = (...expressions) => expressions.map((expression) => ({ cel: { expression } }));
export const within = (key, ...values) => ({
  nodeSelectorTerms: [{ matchExpressions: [{ key, operator: 'In', values }] }],
});

const gpuClass = object('deviceClass', 'gpu', { spec: { selectors: cel(`device.driver == "${DRIVER}"`) } });
export const LARGE = cel(`device.capacity["${DRIVER}"].memory.isGreaterThan(quantity("64Gi"))`);

/** `devices` is a count, or a list of `{ memory, numa }` with any other fields. */
export function slice(name, devices, spec = { nodeName: name }) {
  const listed = typeof devices === 'number' ? times(devices, () => ({})) : devices;
  return object('resourceSlice', name, {
    spec: {
      driver: DRIVER,
      pool: { name, generation: 1, resourceSliceCount: 1 },
      devices: listed.map(({ memory = '40Gi', numa = 0, ...rest }, index) => ({
        name: `d${index}`,
        attributes: { numa: { int: numa } },
        capacity: { memory: { value: memory } },
        ...rest,
      })),
      ...spec,
    },
  });
}

export const request = (exactly = {}, name = 'gpus') => ({ name, exactly: { deviceClassName: 'gpu', ...exactly } });
export const gpus = (count, more = {}) => ({ requests: [request({ count, ...more })] });
export const deviceClaim = (name, devices, options = {}) =>
  object('resourceClaim', name, { spec: { devices }, ...options });
export const template = (name, devices) => ({
  apiVersion: 'resource.k8s.io/v1',
  kind: 'ResourceClaimTemplate',
  metadata: { name, namespace: 'default' },
  spec: { spec: { devices } },
});
export const claiming = (...names) => ({
  spec: { resourceClaims: names.map((name) => ({ name, resourceClaimName: name })) },
});
export const from = (name) => ({ spec: { resourceClaims: [{ name: 'own', resourceClaimTemplateName: name }] } });

export const storageClass = (provisioner = 'kubernetes.io/no-provisioner', more = {}) => ({
  ...object('storageClass', 'local'),
  provisioner,
  volumeBindingMode: 'WaitForFirstConsumer',
  ...more,
});
export const volume = (name, host, storage = '10Gi', spec = {}, options = {}) =>
  object('volume', name, {
    ...options,
    spec: {
      capacity: { storage },
      accessModes: ['ReadWriteOnce'],
      storageClassName: 'local',
      ...(host && { nodeAffinity: { required: within(HOSTNAME, host) } }),
      ...spec,
    },
  });
export const volumeClaim = (name, storage = '10Gi', spec = {}) =>
  object('volumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], storageClassName: 'local', resources: { requests: { storage } }, ...spec },
  });
export const mounting = (...names) => ({
  spec: { volumes: names.map((claimName) => ({ name: claimName, persistentVolumeClaim: { claimName } })) },
});

export class ClaimWorld extends World {
  stopVolumeController = runVolumeController(this.cluster);

  constructor(...objects) {
    super(gpuClass, ...objects);
    runClaimController(this.cluster);
  }

  get(kind, name) {
    return this.cluster.objects(kind).find(({ metadata }) => metadata.name === name);
  }

  /** Every allocated device as `pool/name`, sorted, with repeats. */
  allocated() {
    return this.cluster
      .objects('resourceClaim')
      .flatMap(({ status }) => status?.allocation?.devices.results ?? [])
      .map(({ pool, device }) => `${pool}/${device}`)
      .sort();
  }
}

/** Passes a kind's watch events through `deliver(event)`, which may hold them back. */
export const relaying = (watched, deliver) => (api) => ({
  ...api,
  watch: (kind, sink) =>
    api.watch(kind, kind === watched ? { ...sink, changed: (one) => deliver(() => sink.changed(one)) } : sink),
});

export const forbidding = (forbidden) => (api) => ({
  ...api,
  watch(kind, sink) {
    if (kind !== forbidden) return api.watch(kind, sink);
    sink.interrupted('forbidden', 'Forbidden');
    return { relist() {}, stop() {} };
  },
});
