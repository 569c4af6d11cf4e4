import type { DeviceState } from '../../cache/claims/device-state.js';
import type { DeviceStore } from '../../cache/claims/device-store.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { FitTerm } from '../../engine/score-request.js';
import type { DeviceOption, DeviceSpec } from '../../model/claims/device-claim.js';
import { reaches } from '../../model/claims/reach.js';
import { quote } from '../../model/raw.js';
import type { Status } from '../../model/types.js';
import { CODE } from '../plugins/codes.js';
import { allocate, type Outcome } from './allocator.js';
import type { Selection, Selections } from './selections.js';

interface Known {
  readonly local: number;
  readonly shared: number;
  readonly nodeInfo: number;
  readonly code: number;
  readonly score: number;
}

/** The most entries that a `firstAvailable` may have. */
const MAX_CHOICES = 8;

export const codeOf = (outcome: Outcome): number =>
  outcome === 'impossible' ? CODE.devices : outcome === 'cut-short' ? CODE.deviceSearch : 0;

/** What some unallocated claims ask for together. Pods whose claims have the same specs share one. */
export class DeviceDemand {
  readonly key: string;
  readonly problem: Status | undefined;
  /** Counts that a node must have free. */
  readonly terms: readonly FitTerm[] = [];
  /** True if the terms say it all, so that the kernels need no allocator. */
  readonly isCounted: boolean = false;
  /** True if it could take a device that other nodes reach too. */
  readonly spansNodes: boolean = false;
  /** True if a request has a `firstAvailable`. */
  readonly hasChoices: boolean;
  readonly selections: readonly Selection[] = [];
  readonly specs: readonly DeviceSpec[];
  readonly #store: DeviceStore;
  readonly #byOption = new Map<DeviceOption, Selection>();
  readonly #known = new WeakMap<NodeInfo, Known>();

  constructor(key: string, specs: readonly DeviceSpec[], store: DeviceStore, selections: Selections) {
    this.key = key;
    this.specs = specs;
    this.#store = store;
    const requests = specs.flatMap((spec) => spec.requests);
    this.hasChoices = requests.some(([option]) => option && option.name !== option.request);
    for (const option of requests.flat()) {
      const deviceClass = store.classes.items.get(option.className);
      if (!deviceClass) {
        const message = `request ${option.name}: device class ${option.className} does not exist`;
        this.problem = { reason: 'WaitingForClaim', message };
        return;
      }
      const selection = selections.get([...deviceClass.selectors, ...option.selectors], option);
      this.#byOption.set(option, selection);
      const broken = selection.programs.find(({ problem }) => problem);
      if (broken) {
        const message = `request ${option.name}: the CEL selector ${quote(broken.expression)} failed: ${broken.problem}`;
        this.problem = { reason: 'SchedulerError', message };
        return;
      }
    }
    this.selections = [...new Set(this.#byOption.values())];
    const isShared = (selection: Selection): boolean => selection.in(store.inventory.shared).items.length > 0;
    this.spansNodes = this.selections.some((selection) => isShared(selection) || selection.sharesCounters);

    const counts = new Map<Selection, number>();
    let counted = 0;
    for (const [option, other] of requests) {
      const selection = this.#byOption.get(option!)!;
      if (other || option!.count === 'all' || option!.adminAccess || isShared(selection) || !selection.isPlain)
        continue;
      counts.set(selection, (counts.get(selection) ?? 0) + option!.count);
      counted++;
    }
    this.terms = [...counts].map(([{ free }, count]) => ({ name: 'devices', free, amount: BigInt(count) }));
    const drivers = this.selections.flatMap((selection) => [...selection.drivers]);
    this.isCounted =
      counted === requests.length &&
      new Set(drivers).size === drivers.length &&
      specs.every(({ constraints }) => constraints.length === 0);
  }

  /** The devices within the node's reach that pass the option's selectors, held or not. */
  offered(option: DeviceOption, { name, node }: NodeInfo): readonly DeviceState[] {
    const { local, shared, unsoundPools } = this.#store.inventory;
    const selection = this.#byOption.get(option)!;
    const [own, others] = [selection.in(local.get(name)), selection.in(shared)];
    const isInReach = ({ device }: DeviceState): boolean => reaches(device!.reach, node!);
    // `All` must not settle for some.
    if (option.count === 'all' && (unsoundPools.get(name) || own.tainted.length > 0 || others.tainted.some(isInReach)))
      return [];
    return this.spansNodes ? own.items.concat(others.items.filter(isInReach)) : own.items;
  }

  allocate(nodeInfo: NodeInfo): Outcome {
    return allocate(this.specs, (option) => this.offered(option, nodeInfo));
  }

  /** Whether it may matter to one of the two which devices the other gets, and not only how many. */
  contendsWith(other: DeviceDemand): boolean {
    const byCount = this.isCounted && other.isCounted;
    return this.selections.some((mine) =>
      other.selections.some((theirs) =>
        mine === theirs ? !byCount : [...mine.drivers].some((driver) => theirs.drivers.has(driver)),
      ),
    );
  }

  /** 0 if the claims can be allocated on the node. */
  codeOn(nodeInfo: NodeInfo): number {
    return this.#outcomeOn(nodeInfo).code;
  }

  /** Higher for earlier entries of each `firstAvailable`. */
  scoreOn(nodeInfo: NodeInfo): number {
    return this.#outcomeOn(nodeInfo).score;
  }

  /** It is worked out again only when the node's devices change. */
  #outcomeOn(nodeInfo: NodeInfo): Known {
    const { inventory } = this.#store;
    const local = inventory.local.get(nodeInfo.name)?.version ?? 0;
    const shared = this.spansNodes ? inventory.shared.version : 0;
    const version = this.spansNodes ? nodeInfo.version : 0;
    const known = this.#known.get(nodeInfo);
    if (known?.local === local && known.shared === shared && known.nodeInfo === version) return known;
    const outcome = this.allocate(nodeInfo);
    let score = 0;
    for (const { claim, option } of this.hasChoices && typeof outcome !== 'string' ? outcome : []) {
      const options = this.specs[claim]!.requests.find((some) => some.includes(option))!;
      if (option.name !== option.request) score += MAX_CHOICES - options.indexOf(option);
    }
    const found = { local, shared, nodeInfo: version, code: codeOf(outcome), score };
    this.#known.set(nodeInfo, found);
    return found;
  }
}
