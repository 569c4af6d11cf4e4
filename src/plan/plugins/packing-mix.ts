// What the nodes offer, and what the pods that run or wait ask of it.
import type { NodeInfo } from '../../cache/nodes.js';
import { isFinished } from '../../model/pod.js';
import { GPU, isAccelerator, isCardResource } from '../../model/quantity.js';
import type { Pod, Shape } from '../../model/types.js';

export interface Supply {
  /** By resource: the sum over all nodes, and the most that one has. */
  readonly total: ReadonlyMap<string, number>;
  readonly largest: ReadonlyMap<string, bigint>;
}

export function supplyOf(nodes: readonly NodeInfo[]): Supply {
  const total = new Map<string, number>();
  const largest = new Map<string, bigint>();
  for (const { node } of nodes) {
    for (const [name, amount] of node!.allocatable) {
      if (amount <= 0n) continue;
      total.set(name, (total.get(name) ?? 0) + Number(amount));
      if (amount > (largest.get(name) ?? 0n)) largest.set(name, amount);
    }
  }
  return { total, largest };
}

/** The pods that ask for one accelerator. The sums are exact, so the order in which pods came leaves no trace. */
export interface MixDemand {
  pods: number;
  amount: bigint;
  cpu: bigint;
  memory: bigint;
  /** By `nodeRulesKey`. Any one shape stands for the rules of all. */
  readonly byRules: Map<string, { readonly shape: Shape; amount: bigint }>;
}

export class Mix {
  readonly largest: Supply['largest'];
  readonly demands = new Map<string, MixDemand>();
  /** How many cards are asked for, by the thousandths of each that are wanted. */
  readonly shares = new Float64Array(1001);
  /** By UID, the shape that each pod was counted as. A share's changes with its card, and no event says so. */
  readonly #counted = new Map<string, Shape>();

  constructor(largest: Supply['largest'], pods: Iterable<Pod>) {
    this.largest = largest;
    for (const pod of pods) this.replace(pod, undefined);
  }

  /** Returns whether the mix has changed. */
  replace(after: Pod | undefined, before: Pod | undefined): boolean {
    const come = after && !isFinished(after) ? after.shape : undefined;
    const { uid } = (after ?? before)!;
    const gone = this.#counted.get(uid);
    if (come === gone) return false;
    const added = come !== undefined && this.#count(come, 1n);
    if (added) this.#counted.set(uid, come);
    else this.#counted.delete(uid);
    return (gone !== undefined && this.#count(gone, -1n)) || added;
  }

  #count(shape: Shape, sign: bigint): boolean {
    const { requests, nodeRulesKey } = shape;
    // A pod that no node could take would bend the averages as far as its owner liked.
    for (const [name, amount] of requests)
      if (amount > (this.largest.get(name) ?? 0n) && !isCardResource(name)) return false;
    const cards = shape.cards?.count;
    if (cards) this.shares[Math.min(1000, Number((requests.get(GPU) ?? 0n) / BigInt(cards)))]! += Number(sign) * cards;
    let counted = false;
    for (const [name, amount] of requests) {
      if (!isAccelerator(name)) continue;
      const demand: MixDemand = this.demands.get(name) ?? {
        pods: 0,
        amount: 0n,
        cpu: 0n,
        memory: 0n,
        byRules: new Map(),
      };
      demand.pods += Number(sign);
      demand.amount += sign * amount;
      demand.cpu += sign * (requests.get('cpu') ?? 0n);
      demand.memory += sign * (requests.get('memory') ?? 0n);
      const alike = demand.byRules.get(nodeRulesKey) ?? { shape, amount: 0n };
      alike.amount += sign * amount;
      if (alike.amount === 0n) demand.byRules.delete(nodeRulesKey);
      else demand.byRules.set(nodeRulesKey, alike);
      if (demand.pods === 0) this.demands.delete(name);
      else this.demands.set(name, demand);
      counted = true;
    }
    return counted;
  }
}
