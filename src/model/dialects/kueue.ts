// Kueue's pod groups and its topology annotations.
import type { TopologyRequest } from '../gang.js';
import { InternTable } from '../intern.js';
import { NONE, quote, text } from '../raw.js';
import { type Dialect, declaredSpec, gangId, mark, parseCount } from './dialect.js';

const TOTAL_COUNT = 'kueue.x-k8s.io/pod-group-total-count';
const SLICE_TOPOLOGY = 'kueue.x-k8s.io/podset-slice-required-topology';
const SLICE_CONSTRAINTS = `${SLICE_TOPOLOGY}-constraints`;

const topologies = new InternTable<TopologyRequest>();

export const kueue: Dialect = {
  membership(pod) {
    // Kueue writes a label up to 0.17, and an annotation from 0.18.
    const name = mark(pod, 'kueue.x-k8s.io/pod-group-name');
    if (!name) return undefined;
    const total = text(pod.annotations[TOTAL_COUNT]);
    // Fast admission is for owners that make each pod only once the one before is ready.
    const oneByOne =
      text(pod.annotations['kueue.x-k8s.io/pod-group-fast-admission']) === 'true' ||
      mark(pod, 'kueue.x-k8s.io/prebuilt-workload-name') !== undefined;
    const declared = declaredSpec(['kueue', total, oneByOne], (complain) => {
      const count = parseCount(TOTAL_COUNT, total, complain, 1);
      return { minimum: oneByOne ? 1 : count, exactSize: true };
    });
    const gang = gangId('kueue', pod.namespace, name);
    return { gang, name, groupKind: undefined, declared, needsGroup: false, role: undefined, rank: 0 };
  },
  topology({ annotations }) {
    const required = text(annotations['kueue.x-k8s.io/podset-required-topology']);
    const preferred = text(annotations['kueue.x-k8s.io/podset-preferred-topology']);
    if (!required && !preferred) return undefined;
    const key = JSON.stringify([required, preferred]);
    return (
      topologies.get(key) ??
      topologies.add(key, {
        source: 'kueue',
        topologyName: undefined,
        required: required ? [required] : NONE,
        preferred: preferred ? [preferred] : NONE,
      })
    );
  },
  unsupported(pod) {
    const key = pod.annotations[SLICE_TOPOLOGY] ? SLICE_TOPOLOGY : SLICE_CONSTRAINTS;
    const level = pod.annotations[key];
    // Kueue names its Workload on a pod that it has placed, and has then turned the slices into node selectors.
    if (!level || mark(pod, 'kueue.x-k8s.io/workload')) return undefined;
    return `${key} is ${quote(level)}, but slices are supported only on pods that Kueue has placed`;
  },
};
