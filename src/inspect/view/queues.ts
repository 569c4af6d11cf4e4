import type { Account } from '../../cache/account.js';
import type { Cache } from '../../cache/cache.js';
import { addDemand, type QuotaDemand } from '../../cache/quota/limits.js';
import { NO_QUEUE } from '../../cache/quota/queue-tree.js';
import { amountOf, larger, type Queue } from '../../cache/quota/queue.js';
import type { QueueId } from '../../model/gang.js';
import { compareText } from '../../model/intern.js';
import { isCardResource } from '../../model/quantity.js';
import type { QueueSpec } from '../../model/queue-spec.js';
import type { Resources } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import { chargedFor } from '../../plan/later-members.js';
import type { JobState } from './job-row.js';
import { isIdle, type Job, wantedBy } from './jobs.js';
import { mostTellingResources } from './resources.js';

// Each queue with its use, its share and the jobs in it.

/** It stands for the whole cluster, and nothing is charged to its object. */
export const VOLCANO_ROOT = 'volcanoQueue/root';

export interface QueueAmounts {
  readonly used: bigint;
  readonly share: bigint | undefined;
  readonly cap: bigint | undefined;
  /** Its use above its share. */
  readonly borrowed: bigint;
  readonly waiting: bigint;
}

/** Amounts and jobs include those of the queues below it. */
export interface QueueView {
  readonly queue: Queue;
  readonly name: string;
  readonly parent: string | null;
  /** How many queues it is below. */
  readonly depth: number;
  /** The most telling first. */
  readonly resources: ReadonlyMap<string, QueueAmounts>;
  /** The resource whose cap keeps a job from starting. */
  readonly stoppedBy: string | undefined;
  readonly jobs: readonly Job[];
}

/** By id. Queues of two dialects may share a name, and the later then goes by its id. */
export function queueNames({ quotas }: Cache): Map<QueueId, string> {
  const taken = new Set<string>();
  const named = quotas.describe().filter(({ id }) => id !== VOLCANO_ROOT);
  return new Map(named.map(({ id, name }) => [id, taken.has(name) ? id : (taken.add(name), name)]));
}

/** Adds the default queue, which is listed only once it has an object or is in use. */
export function nameQueue(names: Map<QueueId, string>, { id, name }: QueueSpec): void {
  names.set(id, [...names.values()].includes(name) ? id : name);
}

/** With no queue objects nothing is counted by queue, and the one queue has all that the nodes hold. */
export function usedBy({ quotas, ledger, nodes }: Cache, queue: Queue): Resources {
  if (quotas.usage.counting) return queue.used;
  const sumOf = ({ used }: Account): bigint =>
    BigInt(nodes.ordered.reduce((sum, { slot }) => sum + used.approximately(slot), 0));
  return new Map([...quotas.totals.keys()].map((name) => [name, sumOf(ledger.account(name))]));
}

/** Each queue is followed by those below it. `units` is everything that waits. */
export function queuesIn(cache: Cache, jobs: readonly Job[], units: readonly Unit[]): QueueView[] {
  const { quotas } = cache;
  const { tree, counting } = quotas.usage;
  const names = queueNames(cache);
  const shares = new Map(quotas.describe().map(({ id, deserved }) => [id, deserved]));
  const jobsOf = new Map<Queue, Job[]>();
  const waitingIn: QuotaDemand = new Map();
  for (const job of jobs) {
    const { leaf, chain } = quotas.usage.route(counting ? (job.queue ?? NO_QUEUE) : undefined, job.namespace);
    if (!counting && !job.ours) continue;
    if (leaf === tree.default && !names.has(leaf.spec.id)) nameQueue(names, leaf.spec);
    for (const queue of chain) (jobsOf.get(queue) ?? jobsOf.set(queue, []).get(queue)!).push(job);
    if (job.unbound.length > 0 || (job.placed.length === 0 && !isIdle(job))) addDemand(waitingIn, chain, wantedBy(job));
  }
  const stops = new Map<Queue, string>();
  for (const unit of units)
    for (const { queue, resource } of unit.blocked || !quotas.isCapped(unit.members)
      ? []
      : quotas.excess(chargedFor(unit)))
      if (!stops.has(queue)) stops.set(queue, resource);

  const lineage = ({ path }: Queue): string[] => path.flatMap(({ spec }) => names.get(spec.id) ?? []).reverse();
  const viewOf = (queue: Queue): QueueView => {
    const { id, cap } = queue.spec;
    const [used, waiting, share] = [usedBy(cache, queue), waitingIn.get(queue), shares.get(id)];
    const offered = [...quotas.totals.keys()].filter((name) => quotas.totals.get(name) && !isCardResource(name));
    const resources = mostTellingResources(new Set([...offered, ...cap.keys()])).map((name): [string, QueueAmounts] => {
      const borrowed = larger(0n, amountOf(used, name) - (share?.get(name) ?? amountOf(used, name)));
      return [
        name,
        {
          used: amountOf(used, name),
          share: share?.get(name),
          cap: cap.get(name),
          borrowed,
          waiting: amountOf(waiting, name),
        },
      ];
    });
    const family = lineage(queue);
    return {
      queue,
      name: family.at(-1)!,
      parent: family.at(-2) ?? null,
      depth: family.length - 1,
      resources: new Map(resources),
      stoppedBy: stops.get(queue),
      jobs: jobsOf.get(queue) ?? [],
    };
  };
  const ordered = [...names.keys()].map((id) => ({ queue: tree.get(id)!, key: lineage(tree.get(id)!).join('\0') }));
  return ordered.sort((a, b) => compareText(a.key, b.key)).map(({ queue }) => viewOf(queue));
}

/** An ElasticQuota also goes by its name or its namespace alone. */
export const findQueue = (views: readonly QueueView[], typed: string): QueueView | undefined =>
  views.find(({ name }) => name === typed) ?? views.find(({ name }) => name.split('/').includes(typed));

export const countIn = ({ jobs }: QueueView, state: JobState): number =>
  jobs.filter((job) => job.state === state && !isIdle(job)).length;
