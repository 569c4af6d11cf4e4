import { parseKoordinatorDevice } from '../../model/cards/koordinator-device.js';
import { parseNode, PASSING_TAINT } from '../../model/node.js';
import type { ApiObject } from '../../model/kinds.js';
import type { EmbeddedCluster } from '../cluster.js';
import { hasFinished, fieldsAt, fieldsList, type PodObject } from '../objects.js';

export const ADDED_NODES_MAX = 100_000;
const CARD_REGISTER = /^(hami\.io|volcano\.sh)\/node-\w+-register$/;

export interface AddedNodes {
  readonly count: number;
  /** The name of the node to copy. It may be left out if there is only one. */
  readonly like?: string | undefined;
}

/** Adds nodes as an autoscaler would get them: healthy, with the original's devices and DaemonSet pods and no others. */
export function addNodes(cluster: EmbeddedCluster, { count, like }: AddedNodes): void {
  if (!Number.isInteger(count) || count < 0 || count > ADDED_NODES_MAX) {
    throw new Error(`the number of nodes to add must be a whole number from 0 to ${ADDED_NODES_MAX}`);
  }
  const node = findOriginal(cluster.objects('node'), like);
  const original = node.metadata.name;
  const onOriginal = (object: ApiObject): boolean => fieldsAt(object, 'spec').nodeName === original;
  const daemons = (cluster.objects('pod') as PodObject[]).filter(
    (pod) =>
      onOriginal(pod) && !hasFinished(pod) && pod.metadata.ownerReferences?.some(({ kind }) => kind === 'DaemonSet'),
  );
  const slices = cluster.objects('resourceSlice').filter(onOriginal);
  const csiNode = cluster.get({ kind: 'csiNode', name: original });
  const device = cluster.get({ kind: 'koordinatorDevice', name: original });
  const registers = Object.entries(node.metadata.annotations ?? {}).filter(([key]) => CARD_REGISTER.test(key));
  const cardIds = new Set(
    (parseNode(node).cards ?? (device && parseKoordinatorDevice(device)))?.cards.map(({ id }) => id),
  );
  const taints = fieldsList(fieldsAt(node, 'spec').taints).filter(({ key }) => !PASSING_TAINT.test(String(key)));
  const { capacity, allocatable } = fieldsAt(node, 'status');

  for (let added = 0, serial = 1; added < count; serial++) {
    const suffix = `-copy-${serial}`;
    const name = original + suffix;
    if (cluster.get({ kind: 'node', name })) continue;
    added++;
    const labels = { ...node.metadata.labels, 'kubernetes.io/hostname': name };
    const withNewIds = (text: string): string =>
      text.replace(/[^,:"]+/g, (word) => (cardIds.has(word) ? word + suffix : word));
    const annotations = Object.fromEntries(registers.map(([key, register]) => [key, withNewIds(register)]));
    cluster.apply({
      ...node,
      metadata: { name, labels, annotations },
      spec: { taints },
      status: { capacity, allocatable },
    });
    if (device) cluster.apply({ ...(JSON.parse(withNewIds(JSON.stringify(device))) as ApiObject), metadata: { name } });
    if (csiNode) cluster.apply({ ...csiNode, metadata: { name } });
    for (const slice of slices) {
      const spec = fieldsAt(slice, 'spec');
      const pool = { ...fieldsAt(spec, 'pool'), name: String(fieldsAt(spec, 'pool').name) + suffix };
      cluster.apply({
        ...slice,
        metadata: { name: slice.metadata.name + suffix },
        spec: { ...spec, nodeName: name, pool },
      });
    }
    for (const pod of daemons) {
      const metadata = { ...pod.metadata, name: pod.metadata.name + suffix, uid: pod.metadata.uid + suffix };
      cluster.apply({ ...pod, metadata, spec: { ...pod.spec, nodeName: name } });
    }
  }
}

function findOriginal(nodes: readonly ApiObject[], like: string | undefined): ApiObject {
  const found =
    like === undefined ? nodes.length === 1 && nodes[0] : nodes.find(({ metadata }) => metadata.name === like);
  if (found) return found;
  const names = nodes.slice(0, 5).map(({ metadata }) => metadata.name);
  const choice =
    nodes.length > 0 ? `the input has ${names.join(', ')}${nodes.length > 5 ? ' and more' : ''}` : 'the input has none';
  throw new Error(
    like === undefined ? `name the node to copy: ${choice}` : `there is no node "${like}" to copy: ${choice}`,
  );
}
