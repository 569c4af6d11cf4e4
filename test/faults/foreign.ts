// Another scheduler on the same nodes. It sees what is bound, and nothing of tutti's plans.
import { brokenRule, neighboursOn } from './fit.js';
import { type History, takesRoom } from './history.js';
import { podManifest } from './manifests.js';
import type { Run } from './run.js';
import type { Job, Node, Pod } from './types.js';

/** Whether a scheduler that has been told of everything up to `horizon` must know that the pod is bound. */
export const isKnownAt =
  (horizon: number) =>
  (pod: Pod): boolean =>
    !pod.job.foreign || pod.boundAt <= horizon;

/** What takes room, less the foreign binds that were not known, and the zones of nodes that have gone. */
export function residentsKnownAt(history: History, horizon: number): Pod[] {
  const known: Pod[] = history.where(takesRoom).filter(isKnownAt(horizon));
  return known.map((pod) => (pod.job.shuns && !history.hasLasted(pod.node) ? { ...pod, zone: undefined } : pod));
}

export class ForeignScheduler {
  readonly #run: Run;
  #serial = 0;

  constructor(run: Run) {
    this.#run = run;
    const { history, scenario, clock, cluster } = run;
    if (!scenario.features.foreign) return;
    // When two binds cross, the kubelet rejects the later pod.
    history.onPod.push((pod: Pod, bound: boolean) => {
      if (!bound) return;
      const node = scenario.nodes.find(({ name }: Node) => name === pod.node);
      const others = history.where((other: Pod) => other !== pod && takesRoom(other) && other.node === pod.node);
      if (brokenRule(pod, node, others))
        clock.after(0, () => takesRoom(pod) && cluster.finishPod(pod.address, 'Failed'));
    });
  }

  /** Binds one more pod, if it fits: to the node named, or to any. */
  bindOne(target?: string): void {
    const { history, scenario, random, cluster } = this.#run;
    const job: Job = random.pick(scenario.jobs.filter(({ foreign }: Job) => foreign));
    const node: Node | undefined = random.pick(
      history.openNodes().filter(({ name }: Node) => !target || name === target),
    );
    if (!node || brokenRule({ job, shape: job.shapes[0] }, node, neighboursOn(node, history.where(takesRoom)))) return;
    cluster.apply(podManifest(job, 0, this.#serial++));
    const { address, uid } = history.members(job).at(-1);
    void cluster.connect().bind({ namespace: address.namespace, name: address.name, uid, node: node.name });
  }
}
