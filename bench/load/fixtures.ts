import { randomUUID } from 'node:crypto';
import type { ApiObject } from '../../dist/model/kinds.js';
import { gang, object, pod, type SizedOptions } from '../../test/support/objects.js';
import { seeded } from '../../test/support/random.js';
import { gpuNode, LONE_PODS, SMALL, times } from '../workloads.js';
import type { Options } from './options.js';

/** A lone pod or a gang. */
export interface Job {
  readonly group?: ApiObject | undefined;
  readonly pods: readonly ApiObject[];
}

const MARK = 'tutti.scheduler/load-test';

/** One run's objects. Its pods keep to its nodes, and other pods keep off them. */
export class Fixtures {
  /** Starts the name of every node and namespace. */
  readonly id = `tutti-load-${randomUUID().slice(0, 8)}`;
  readonly schedulerName: string;
  readonly nodes: readonly ApiObject[];
  readonly #options: Options;

  constructor(options: Options) {
    this.#options = options;
    this.schedulerName = options.schedulerName ?? this.id;
    const marks = {
      labels: { [MARK]: this.id },
      annotations: { 'kwok.x-k8s.io/node': 'fake' },
      spec: { taints: [{ key: MARK, value: this.id, effect: 'NoSchedule' }] },
    };
    this.nodes = times(options.nodes, (index) => gpuNode(`${this.id}-${index}`, index, marks));
  }

  /** Admission refuses pods until their service account exists. */
  namespace(name: string): ApiObject[] {
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: name, name: 'default' } };
    return [object('namespace', name, { labels: { [MARK]: this.id } }), account];
  }

  *running(namespace: string): Generator<ApiObject> {
    for (let index = 0; index < this.#options.running; index++) {
      const nodeName = this.nodes[index % this.nodes.length]!.metadata.name;
      yield pod(`running-${index}`, this.#confined(namespace, { ...SMALL, spec: { nodeName } }));
    }
  }

  probe(namespace: string): Job {
    return { pods: [pod('probe', this.#confined(namespace, SMALL))] };
  }

  *jobs(namespace: string): Generator<Job> {
    const { workload, pods, gangSize, dialect, seed } = this.#options;
    const random = seeded(seed);
    for (let made = 0; made < pods; made += workload === 'gangs' ? gangSize : 1) {
      if (workload === 'gangs') {
        const each = this.#confined(namespace, SMALL);
        yield gang(`gang-${made / gangSize}`, Math.min(gangSize, pods - made), { namespace, dialect, each });
      } else {
        yield { pods: [pod(`pod-${made}`, this.#confined(namespace, LONE_PODS[workload](made, random)))] };
      }
    }
  }

  #confined(namespace: string, options: SizedOptions): SizedOptions {
    // A node with no kubelet is also tainted as not ready.
    const placement = { nodeSelector: { [MARK]: this.id }, tolerations: [{ operator: 'Exists' }] };
    const spec = { schedulerName: this.schedulerName, automountServiceAccountToken: false, ...placement };
    return { ...options, namespace, spec: { ...spec, ...options.spec } };
  }
}
