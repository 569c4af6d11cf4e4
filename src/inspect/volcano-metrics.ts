import { Gauge, type Registry } from 'prom-client';
import type { Cache } from '../cache/cache.js';
import { addTo, amountOf, type Amounts, larger, smaller } from '../cache/quota/queue.js';
import { inUnits } from '../model/quantity.js';
import type { QueueView } from './view/queues.js';

// The queue gauges of Volcano's scheduler, in its units, so that its dashboards stay lit.

const FAMILIES = ['allocated', 'request', 'deserved', 'capacity', 'real_capacity', 'inqueue'] as const;
const UNITS = ['milli_cpu', 'memory_bytes', 'scalar_resources'] as const;

export class VolcanoMetrics {
  readonly #gauges = new Map<string, Gauge>();

  constructor(registry: Registry) {
    const names = [
      ...FAMILIES.flatMap((family) => UNITS.map((unit) => `${family}_${unit}`)),
      'share',
      'weight',
      'overused',
    ];
    for (const name of names) {
      const labelNames = name.endsWith('resources') ? ['queue_name', 'resource'] : ['queue_name'];
      const help = `The ${name.replaceAll('_', ' ')} of a queue, as Volcano's scheduler reports it.`;
      this.#gauges.set(name, new Gauge({ name: `volcano_queue_${name}`, help, labelNames, registers: [registry] }));
    }
  }

  update({ quotas }: Cache, views: readonly QueueView[]): void {
    for (const gauge of this.#gauges.values()) gauge.reset();
    for (const { queue, resources, jobs } of views) {
      if (!queue.spec.id.startsWith('volcanoQueue/')) continue;
      const queue_name = queue.spec.name;
      const inqueue: Amounts = new Map();
      for (const { gang } of jobs) if (gang?.group?.phase === 'Inqueue') addTo(inqueue, gang.group.spec.minResources);
      let share = 0;
      for (const [resource, { used, waiting, cap, share: deserved = 0n }] of resources) {
        const others = [...quotas.usage.tree.root.guarded].filter((other) => !queue.path.includes(other));
        const open = others.reduce(
          (rest, { spec }) => rest - amountOf(spec.guarantee, resource),
          amountOf(quotas.totals, resource),
        );
        const amounts = [
          used,
          used + waiting,
          deserved,
          cap ?? 0n,
          larger(0n, smaller(cap ?? open, open)),
          amountOf(inqueue, resource),
        ];
        FAMILIES.forEach((family, index) =>
          this.#set(family, queue_name, resource, inUnits(resource, amounts[index]!)),
        );
        if (deserved > 0n) share = Math.max(share, Number(used) / Number(deserved));
      }
      const figures = { share, weight: queue.spec.weight, overused: Number(share > 1) };
      for (const [name, value] of Object.entries(figures)) this.#gauges.get(name)!.set({ queue_name }, value);
    }
  }

  #set(family: string, queue_name: string, resource: string, units: number): void {
    const gauge = (unit: (typeof UNITS)[number]): Gauge => this.#gauges.get(`${family}_${unit}`)!;
    if (resource === 'memory') gauge('memory_bytes').set({ queue_name }, units);
    else if (resource === 'cpu') gauge('milli_cpu').set({ queue_name }, Math.round(1000 * units));
    else if (resource !== 'pods') gauge('scalar_resources').set({ queue_name, resource }, Math.round(1000 * units));
  }
}
