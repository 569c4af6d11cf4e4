// Busy clusters, each with one kind of change whose cost is measured.
import type { ApiObject } from '../../dist/model/kinds.js';
import type { EmbeddedCluster } from '../../dist/sim/cluster.js';
import { gang, HOSTNAME, pod, ZONE } from '../../test/support/objects.js';
import type { Random } from '../../test/support/random.js';
import { FullCluster } from '../full-cluster.js';
import { gpuNode, gpuNodes, NODES_PER_RACK, RACK, SMALL, times } from '../workloads.js';

export interface Scene {
  readonly objects: readonly ApiObject[];
  readonly changes: number;
  /** How many changes are made at once. */
  readonly batch?: number;
  change(cluster: EmbeddedCluster, index: number): void;
}

function remove(cluster: EmbeddedCluster, { metadata: { namespace, name } }: ApiObject): void {
  cluster.finishDeletion({ kind: 'pod', namespace, name });
}

function backlog(nodes: number, random: Random): { full: FullCluster; objects: ApiObject[] } {
  const full = new FullCluster(nodes, random);
  const jobs = [...full.running, ...times(nodes, () => full.arrival())];
  return { full, objects: [...full.fixtures, ...jobs.flatMap(({ group, pods }) => [group, ...pods])] };
}

const bindOne = (cluster: EmbeddedCluster, index: number): void =>
  void cluster.apply(pod(`other-${index}`, { ...SMALL, namespace: 'other' }));
const spreadOver = (labels: Record<string, string>, topologyKey: string): Record<string, unknown> => ({
  topologySpreadConstraints: [
    { labelSelector: { matchLabels: labels }, topologyKey, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' },
  ],
});

export const SCENES = {
  /** As many gangs wait as there are nodes. A job ends, and another arrives. */
  end(nodes, random) {
    const { full, objects } = backlog(nodes, random);
    return {
      objects,
      changes: 40,
      change(cluster) {
        const [ended, next] = [full.nextToEnd(), full.arrival()];
        for (const member of ended.pods) remove(cluster, member);
        cluster.delete({ kind: 'volcanoGroup', namespace: 'default', name: ended.name });
        for (const object of [next.group, ...next.pods]) cluster.apply(object);
      },
    };
  },

  /** The same cluster. A node reports an image. */
  image: (nodes, random) => ({
    objects: backlog(nodes, random).objects,
    changes: 10,
    change: (cluster, index) =>
      void cluster.patch(
        { kind: 'node', name: `node-${index}` },
        { status: { images: [{ names: ['model:1'], sizeBytes: 1e9 }] } },
      ),
  }),

  /** Twenty gangs each need a whole rack, and every rack has one pod that outranks them. Another pod is deleted. */
  racks(nodes) {
    const residents = times(8 * nodes, (index) => {
      const priority = index % (8 * NODES_PER_RACK) === 0 ? 100 : 0;
      return pod(`resident-${index}`, { gpu: 1, spec: { priority, nodeName: `node-${index >> 3}` } });
    });
    const each = { gpu: 8, annotations: { 'kueue.x-k8s.io/podset-required-topology': RACK }, spec: { priority: 50 } };
    const gangs = times(20, (index) => gang(`rack-job-${index}`, NODES_PER_RACK, { dialect: 'kueue', each }).pods);
    return {
      objects: [...gpuNodes(nodes), ...residents, ...gangs.flat()],
      changes: 5,
      change: (cluster, index) => remove(cluster, residents[1 + 8 * index]!),
    };
  },

  /** Six pods for each node wait, no two alike, each spread over zones. Another namespace's pod is bound. */
  distinct: (nodes) => ({
    objects: [
      ...gpuNodes(nodes),
      ...times(6 * nodes, (index) => {
        const labels = { app: `app-${index % 100}` };
        return pod(`large-${index}`, { cpu: `${33_000 + index}m`, labels, spec: spreadOver(labels, ZONE) });
      }),
    ],
    changes: 10,
    change: bindOne,
  }),

  /** A gang of twice as many pods as there are nodes, spread over zones of which one is too small. */
  spread(nodes) {
    const labels = { app: 'wide' };
    const members = gang('wide', 2 * nodes, {
      dialect: 'koordinator',
      each: { cpu: 8, labels, spec: spreadOver(labels, ZONE) },
    }).pods;
    const narrow = gpuNode('narrow', 0, {
      cpu: 8 * Math.floor(nodes / 10),
      resources: { pods: nodes },
      labels: { [ZONE]: 'small' },
    });
    return { objects: [...gpuNodes(nodes), narrow, ...members], changes: 5, change: bindOne };
  },

  /** The last tenth of a gang of twice as many pods as there are nodes arrives, one by one, all but the very last. */
  arrivals(nodes) {
    const { pods } = gang('late', 2 * nodes + 1, { dialect: 'koordinator', each: SMALL });
    const present = Math.floor(1.8 * nodes);
    return {
      objects: [...gpuNodes(nodes), ...pods.slice(0, present)],
      changes: 2 * nodes - present,
      batch: 100,
      change: (cluster, index) => void cluster.apply(pods[present + index]!),
    };
  },

  /** Apps keep apart by a label that they all have and one of their own. Each gets one more pod. */
  selectors(nodes) {
    const apps = Math.floor(0.4 * nodes);
    const replica = (app: number, index: number, nodeName?: string): ApiObject => {
      const labels = { component: 'server', instance: `app-${app}` };
      const apart = [{ labelSelector: { matchLabels: labels }, topologyKey: HOSTNAME }];
      const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } };
      return pod(`app-${app}-${index}`, { ...SMALL, labels, spec: { affinity, nodeName } });
    };
    return {
      objects: [...gpuNodes(nodes), ...times(2 * apps, (index) => replica(index >> 1, index & 1, `node-${index}`))],
      changes: apps,
      batch: 100,
      change: (cluster, index) => void cluster.apply(replica(index, 2)),
    };
  },
} satisfies Record<string, (nodes: number, random: Random) => Scene>;

export type SceneName = keyof typeof SCENES;
