// Devices and local volumes: the objects, the controllers around them, and what must hold of them.
import { addressOf } from '../../src/sim/objects.js';
import { runVolumeController } from '../../src/sim/volume-controller.js';
import { HOSTNAME, object } from '../support/objects.js';
import { isWaiting } from './history.js';

const DRIVER = 'gpu.example.com';
const DISK = { storageClassName: 'local', accessModes: ['ReadWriteOnce'] };
const SIZE = { storage: '1Gi' };

const devicesOf = (claim) => claim?.status?.allocation?.devices.results ?? [];

/** Each pod has claims of its own, all of one name, which are made with it and go when it has left its node. */
export class Claims {
  #run;
  #serial = 0;

  constructor(run) {
    this.#run = run;
    const { cluster, history, clock, scenario } = run;
    if (scenario.features.devices) this.#offerDevices();
    if (scenario.features.volumes) this.#offerVolumes();
    history.onPod.push((pod, bound) => {
      if (bound) this.#checkBind(pod);
      if (pod.claim && pod.leftAt === history.revision) clock.after(0, () => this.#release(pod));
    });
    cluster.onChange(({ kind, before, after }) => {
      if (kind === 'resourceClaim' && after) this.#checkAllocation(before, after);
      if (kind === 'volume' && after?.spec.claimRef) this.#checkVolume(before, after);
    });
  }

  /** Makes the claims of a new pod, and returns their name if it has any. */
  make({ namespace }, { asks }) {
    if (!asks.device && !asks.volume) return undefined;
    const name = `claim-${this.#serial++}`;
    const apply = (kind, spec) => this.#run.cluster.apply(object(kind, name, { namespace, spec }));
    const exactly = { deviceClassName: DRIVER, allocationMode: 'ExactCount', count: asks.device };
    if (asks.device) apply('resourceClaim', { devices: { requests: [{ name: 'main', exactly }] } });
    if (asks.volume) apply('volumeClaim', { ...DISK, resources: { requests: SIZE } });
    return name;
  }

  /** The node of the volume that a pod's claim has been given, which is never taken back. */
  volumeNodeOf(pod) {
    return pod.claim && this.#volumeOf(pod)?.metadata.labels.node;
  }

  checkDevicesGivenBack() {
    for (const pod of this.#run.history.where(isWaiting))
      if (devicesOf(this.#claimOf('resourceClaim', pod)).length > 0)
        this.#run.fail('claims', `${pod.name} keeps its devices while it waits`);
  }

  #claimOf(kind, { address: { namespace }, claim }) {
    return claim && this.#run.cluster.get({ kind, namespace, name: claim });
  }

  #volumeOf({ claim }) {
    return this.#run.cluster.objects('volume').find(({ spec }) => spec.claimRef?.name === claim);
  }

  #offerDevices() {
    const { cluster, scenario } = this.#run;
    cluster.apply(object('deviceClass', DRIVER, { spec: {} }));
    for (const { name, room } of scenario.nodes) {
      const devices = Array.from({ length: room.device }, (_, index) => ({ name: `gpu-${index}` }));
      const pool = { name, generation: 1, resourceSliceCount: 1 };
      cluster.apply(object('resourceSlice', name, { spec: { driver: DRIVER, nodeName: name, pool, devices } }));
    }
  }

  #offerVolumes() {
    const { cluster, scenario } = this.#run;
    const binding = { provisioner: 'kubernetes.io/no-provisioner', volumeBindingMode: 'WaitForFirstConsumer' };
    cluster.apply({ ...object('storageClass', 'local'), ...binding });
    for (const { name, room } of scenario.nodes)
      for (let count = 0; count < room.volume; count++) this.#addVolume(name);
    runVolumeController(cluster);
  }

  #addVolume(node) {
    const nodeSelectorTerms = [{ matchExpressions: [{ key: HOSTNAME, operator: 'In', values: [node] }] }];
    const spec = {
      ...DISK,
      capacity: SIZE,
      local: { path: '/data' },
      nodeAffinity: { required: { nodeSelectorTerms } },
    };
    this.#run.cluster.apply(object('volume', `disk-${this.#serial++}`, { labels: { node }, spec }));
  }

  #release(pod) {
    const { cluster } = this.#run;
    for (const kind of ['resourceClaim', 'volumeClaim']) {
      const claim = this.#claimOf(kind, pod);
      if (!claim) continue;
      cluster.patch(addressOf(kind, claim), { metadata: { finalizers: null } });
      cluster.delete(addressOf(kind, claim));
    }
    this.#recycleVolumes();
  }

  /** As a local provisioner does, with each volume whose claim has gone. */
  #recycleVolumes() {
    const { cluster } = this.#run;
    for (const volume of cluster.objects('volume')) {
      const { claimRef } = volume.spec;
      if (!claimRef || cluster.get({ ...claimRef, kind: 'volumeClaim' })) continue;
      cluster.delete(addressOf('volume', volume));
      this.#addVolume(volume.metadata.labels.node);
    }
  }

  #checkAllocation(before, claim) {
    const { cluster, history, fail } = this.#run;
    const given = cluster.objects('resourceClaim').flatMap(devicesOf);
    if (new Set(given.map(({ pool, device }) => `${pool}/${device}`)).size < given.length)
      fail('claims', `${claim.metadata.name} was given a device that is taken`);
    const [user] = history.where((pod) => pod.claim === claim.metadata.name && pod.node && pod.leftAt === Infinity);
    if (user && JSON.stringify(devicesOf(before)) !== JSON.stringify(devicesOf(claim)))
      fail('claims', `the devices of ${user.name} were changed after it was bound`);
  }

  #checkVolume(before, { metadata, spec }) {
    const { cluster, clock, fail } = this.#run;
    if (before?.spec.claimRef && before.spec.claimRef.name !== spec.claimRef.name)
      fail('claims', `${metadata.name} was given to a second claim`);
    if (!cluster.get({ ...spec.claimRef, kind: 'volumeClaim' })) clock.after(0, () => this.#recycleVolumes());
  }

  #checkBind(pod) {
    const { fail } = this.#run;
    const { device, volume } = pod.shape.asks;
    const claim = this.#claimOf('resourceClaim', pod);
    const reserved = claim?.status?.reservedFor?.some(({ uid }) => uid === pod.uid);
    if (device && !(reserved && devicesOf(claim).filter(({ pool }) => pool === pod.node).length === device))
      fail('claims', `${pod.name} was bound to ${pod.node} without its devices there`);
    const volumeName = volume && this.#claimOf('volumeClaim', pod).spec.volumeName;
    if (volume && this.#run.cluster.get({ kind: 'volume', name: volumeName })?.metadata.labels.node !== pod.node)
      fail('claims', `${pod.name} was bound to ${pod.node} without its volume there`);
  }
}
