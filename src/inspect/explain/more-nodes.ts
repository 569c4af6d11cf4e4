// Nodes that are not there, to find out whether they would help.
import type { Cache } from '../../cache/cache.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Transaction } from '../../cache/transaction.js';
import { PASSING_TAINT } from '../../model/node.js';
import { isAccelerator } from '../../model/quantity.js';
import type { Node, Pod } from '../../model/types.js';
import type { Planner } from '../../plan/planner.js';

const MOST_MODELS = 6;
const HOSTNAME = 'kubernetes.io/hostname';
const ZONE = 'topology.kubernetes.io/zone';

const lastingTaints = ({ taints }: Node): Node['taints'] => taints.filter(({ key }) => !PASSING_TAINT.test(key));

/**
 * Nodes worth copying for a pod, one of each sort. The best suit the pod and its gang's domain as they are, have no
 * accelerator that it would waste, and hold the most of its kind.
 */
export function modelsFor({ cache, framework, topology }: Planner, pod: Pod, members: readonly Pod[]): NodeInfo[] {
  const { engine, nodes } = cache;
  const { requests } = pod.shape;
  const needed = framework.fitTerms(pod).map(({ name }) => [name, requests.get(name) ?? 1n] as const);
  const ranked = engine.withArena((arena) => {
    const within = topology.closest(arena, members)?.within;
    const codes = framework.codes(arena, pod, [], 0);
    const { u8 } = engine.heap;
    return nodes.ordered.flatMap((nodeInfo) => {
      const { allocatable } = nodeInfo.node!;
      const holds = Math.min(...needed.map(([name, amount]) => Number((allocatable.get(name) ?? 0n) / amount)));
      const wastes = [...allocatable].some(
        ([name, amount]) => isAccelerator(name) && amount > 0n && !requests.has(name),
      );
      const flaws = [u8[codes + nodeInfo.slot], within && u8[within + nodeInfo.slot], wastes];
      return holds === 0
        ? []
        : { nodeInfo, holds, flaws: flaws.reduce<number>((sum, flaw) => 2 * sum + (flaw ? 1 : 0), 0) };
    });
  });
  const models = new Map<string, NodeInfo>();
  for (const { nodeInfo, holds, flaws } of ranked.sort((a, b) => a.flaws - b.flaws || b.holds - a.holds)) {
    const sort = JSON.stringify([holds, flaws, nodeInfo.node!.labels.get(ZONE), lastingTaints(nodeInfo.node!)]);
    if (!models.has(sort)) models.set(sort, nodeInfo);
    if (models.size === MOST_MODELS) break;
  }
  return [...models.values()];
}

/** Copies of a node as an autoscaler would get them: healthy, with the original's DaemonSet pods and no others. */
export class Copies {
  readonly #cache: Cache;
  readonly #model: Node;
  readonly #daemons: readonly Pod[];
  readonly #tx: Transaction;
  /** One from before each copy was added. */
  readonly #savepoints: number[] = [];

  constructor(planner: Planner, { node, podInfos }: NodeInfo) {
    this.#cache = planner.cache;
    this.#tx = planner.begin();
    this.#model = { ...node!, taints: lastingTaints(node!), unschedulable: false, images: new Map() };
    this.#daemons = podInfos.flatMap(({ pod }) =>
      pod.controller?.kind === 'DaemonSet' && !pod.terminating ? pod : [],
    );
  }

  resize(count: number): void {
    const { nodeStore, nodes } = this.#cache;
    const tx = this.#tx;
    while (this.#savepoints.length < count) {
      // No real node has a space in its name.
      const name = `${this.#model.name} copy ${this.#savepoints.length}`;
      this.#savepoints.push(tx.savepoint());
      tx.put(nodeStore, name, {
        ...this.#model,
        name,
        uid: name,
        labels: new Map(this.#model.labels).set(HOSTNAME, name),
      });
      for (const pod of this.#daemons)
        tx.place({ ...pod, uid: pod.uid + name, nodeName: name, volumes: [], deviceClaims: [] }, nodes.named(name)!);
    }
    tx.rollback(this.#savepoints.splice(count)[0] ?? tx.savepoint());
    tx.flush();
    this.#cache.settle();
  }
}
