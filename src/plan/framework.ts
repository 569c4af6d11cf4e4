import type { Cache } from '../cache/cache.js';
import { ABSENT, type NodeInfo } from '../cache/nodes.js';
import type { Arena } from '../engine/arena.js';
import type { Pointer } from '../engine/kernels.js';
import { type FitTerm, type ScoreRequest, writeScoreRequest } from '../engine/score-request.js';
import { hasClaims } from '../model/pod-claims.js';
import { GPU } from '../model/quantity.js';
import type { Pod, Status } from '../model/types.js';
import { ClaimPlanner } from './claims/claim-planner.js';
import { groupAlike } from './order.js';
import { AdvicePlugin } from './plugins/advice.js';
import { CardPlugin } from './plugins/cards.js';
import { CODE, CODE_TEXT } from './plugins/codes.js';
import { ImageLocality } from './plugins/images.js';
import { NodeRules } from './plugins/node-rules.js';
import { Packing } from './plugins/packing.js';
import type { Plugin, PreFilterState } from './plugins/plugin.js';
import { PodAffinityPlugin } from './plugins/pod-affinity.js';
import { portsPlugin } from './plugins/ports.js';
import { balancedTerms, fitTerms, scoredTerms } from './plugins/resources.js';
import { hasHardDefaults, Spread } from './plugins/spread.js';

/**
 * Puts every rule to every node, for one pod. `within` is a mask of the nodes to consider, or 0 for all of them.
 * What is returned as a pointer lives as long as the arena, and must not be written to.
 */
export class Framework {
  readonly advice: AdvicePlugin;
  readonly packing: Packing;
  readonly cards: CardPlugin;
  readonly claims: ClaimPlanner;
  readonly nodeRules: NodeRules;
  readonly #cache: Cache;
  readonly #images: ImageLocality;
  readonly #podAffinity: PodAffinityPlugin;
  /** In kube-scheduler's order, which decides the reason given for a node that fails several. */
  readonly #beforeFit: readonly Plugin[];
  readonly #afterFit: readonly Plugin[];
  readonly #rules: readonly Plugin[];

  constructor(cache: Cache) {
    this.#cache = cache;
    this.nodeRules = new NodeRules(cache);
    this.advice = new AdvicePlugin(cache);
    this.packing = new Packing(cache, this.nodeRules);
    this.cards = new CardPlugin(cache, this.packing);
    this.claims = new ClaimPlanner(cache, this.nodeRules, this.cards);
    this.#images = new ImageLocality(cache);
    this.#podAffinity = new PodAffinityPlugin(cache);
    this.#beforeFit = [this.nodeRules, portsPlugin(cache)];
    this.#afterFit = [
      this.cards,
      this.claims.volumePlugin,
      new Spread(cache, this.nodeRules),
      this.#podAffinity,
      this.claims.devicePlugin,
      this.advice,
    ];
    this.#rules = [...this.#beforeFit, ...this.#afterFit];
  }

  /** Why the pod can go nowhere, whatever room there is. */
  refusal(pod: Pod): Status | undefined {
    if (pod.problem) return { reason: 'Invalid', message: pod.problem };
    const unknown = this.#podAffinity.cannotEvaluate(pod);
    if (unknown) return { reason: 'SchedulerError', message: `an affinity term selects namespaces, and ${unknown}` };
    const unread = this.dependsOnOwners(pod) && this.#cache.owners.unknownFor(pod);
    if (unread) return { reason: 'SchedulerError', message: `a default spread constraint may apply, and ${unread}` };
    return hasClaims(pod) ? this.claims.refusal(pod) : undefined;
  }

  /** Whether Services and controllers have a say in where the pod may go. */
  dependsOnOwners(pod: Pod): boolean {
    return hasHardDefaults(pod, this.#cache.profileOf(pod));
  }

  /** Empty when a node's fit and score for the pod depend on that node's resources alone. */
  states(pod: Pod, rules = this.#rules): PreFilterState[] {
    const profile = this.#cache.profileOf(pod);
    const found = [];
    for (const rule of rules) {
      const state = rule.preFilter(pod, profile);
      if (state) found.push(state);
    }
    return found;
  }

  /** Whether anything but the node's own labels, taints and resources can turn the pod away. */
  isConstrained(pod: Pod): boolean {
    return this.states(pod).some(({ filter, exclude }) => filter ?? exclude);
  }

  /** Whether two pods with no PreFilter states get the same key on every node. */
  ranksAlike(a: Pod, b: Pod): boolean {
    return (
      a.shape === b.shape &&
      a.schedulerName === b.schedulerName &&
      !a.membership === !b.membership &&
      this.claims.keyOf(a) === this.claims.keyOf(b)
    );
  }

  /** The pod's resources. */
  fitTerms(pod: Pod): FitTerm[] {
    return fitTerms(this.#cache.ledger, pod.shape, this.#cache.profileOf(pod));
  }

  /** Its resources, and the devices that it claims by count. */
  allFitTerms(pod: Pod): FitTerm[] {
    const terms = this.fitTerms(pod);
    return pod.deviceClaims.length > 0 ? terms.concat(this.claims.fitTerms(pod)) : terms;
  }

  /** Every rule but resources. */
  codes(arena: Arena, pod: Pod, states: readonly PreFilterState[], within: Pointer): Pointer {
    const { engine } = this.#cache;
    const shared = this.nodeRules.codes(pod.shape, this.#cache.profileOf(pod));
    if (within === 0 && states.length === 0) return shared;
    const codes = arena.copyOf(shared);
    if (within !== 0) engine.kernels.merge(codes, within, engine.count, CODE.outside);
    applyFilters(codes, arena, states);
    return codes;
  }

  /** Leaves out the rules that placing other pods could satisfy, so a node that fails here fails in any plan. */
  relaxedCodes(arena: Arena, pod: Pod, within: Pointer): Pointer {
    return this.codes(
      arena,
      pod,
      this.states(pod).map(({ exclude }) => ({ exclude })),
      within,
    );
  }

  /** The record for the fused kernel. */
  job(arena: Arena, pod: Pod, codes: Pointer, fit = this.allFitTerms(pod)): Pointer {
    const { engine, ledger, nodes } = this.#cache;
    const profile = this.#cache.profileOf(pod);
    const request: ScoreRequest = {
      codes,
      ties: nodes.ties.at,
      bonus: this.#images.bonus(pod.shape, profile),
      packing: 0,
      cards: this.cards.record(arena, pod),
      fit,
      scored: scoredTerms(ledger, pod.shape, profile),
      balanced: balancedTerms(ledger, pod.shape, profile),
      strategy: profile.strategy,
      fitWeight: profile.weights.NodeResourcesFit,
      balanceWeight: profile.weights.NodeResourcesBalancedAllocation,
      balanceChange: this.#cache.features.balanceChange,
    };
    return writeScoreRequest(engine, arena, this.packing.applyTo(request, arena, pod, profile));
  }

  /** Every node's key: negative where the pod may not go, and highest where it should. */
  keys(arena: Arena, pod: Pod, states: readonly PreFilterState[], within: Pointer): Pointer {
    const { kernels, count } = this.#cache.engine;
    const keys = arena.bytes(count * 8);
    kernels.scoreInto(keys, this.job(arena, pod, this.codes(arena, pod, states, within)), count);
    if (!states.some(({ score }) => score)) return keys;
    const feasible = arena.bytes(count);
    kernels.markInfeasible(feasible, keys, count);
    for (const { score } of states) score?.(keys, feasible, arena);
    return keys;
  }

  /** How many such pods the nodes take under the present view, by resources, labels and taints alone. */
  seatsFor(pod: Pod): number {
    const { engine } = this.#cache;
    return engine.withArena((arena) => {
      const [sum, oneDomain] = [arena.table(1), arena.table(engine.count)];
      const request = this.job(arena, pod, this.codes(arena, pod, [], 0), this.fitTerms(pod));
      engine.kernels.roomByDomain(sum, oneDomain, request, engine.count, 2 ** 20);
      return engine.heap.i32[sum >> 2]!;
    });
  }

  /** By default, for its resources alone, so that pods of one shape get one answer. */
  hasRoom(pod: Pod, { slot }: NodeInfo, terms = this.fitTerms(pod)): boolean {
    return terms.every(({ free, amount }) => this.#cache.engine.heap.i64[(free.at >> 3) + slot]! >= amount);
  }

  /** Whether the pod may go on this one node. It visits no other unless the pod is constrained. */
  allows(pod: Pod, nodeInfo: NodeInfo): boolean {
    const { engine } = this.#cache;
    if (!nodeInfo.node || !this.hasRoom(pod, nodeInfo, this.allFitTerms(pod))) return false;
    if (!this.cards.fits(pod, nodeInfo)) return false;
    const filters = this.states(pod).filter(({ filter, exclude }) => filter ?? exclude);
    return engine.withArena((arena) => {
      const codes = this.codes(arena, pod, filters, 0);
      return engine.heap.u8[codes + nodeInfo.slot] === 0;
    });
  }

  /** Whether a node's labels and taints suit the pod. The result is good until a node changes. */
  suits(pod: Pod): (nodeInfo: NodeInfo) => boolean {
    const codes = this.nodeRules.codes(pod.shape, this.#cache.profileOf(pod));
    const { heap } = this.#cache.engine;
    return ({ slot, node }) => node !== undefined && heap.u8[codes + slot] === 0;
  }

  /** The nodes whose labels and taints suit at least one of the pods. */
  usableNodes(pods: readonly Pod[], among: readonly NodeInfo[] = this.#cache.nodes.ordered): NodeInfo[] {
    const { engine } = this.#cache;
    return engine.withArena((arena) => {
      const usable = arena.mask(1);
      for (const [pod] of groupAlike(pods))
        engine.kernels.either(usable, this.nodeRules.codes(pod!.shape, this.#cache.profileOf(pod!)), engine.count);
      const { u8 } = engine.heap;
      return among.filter(({ slot, node }) => node && u8[usable + slot] === 0);
    });
  }

  /** The first rule that each node fails, resources included, and how many nodes each reason turns away. */
  diagnose(arena: Arena, pod: Pod, within: Pointer): { codes: Pointer; reasons: Map<string, number> } {
    const { engine } = this.#cache;
    const { kernels, count } = engine;
    const reasons = new Map<string, number>();
    const codes = arena.copyOf(this.codes(arena, pod, this.states(pod, this.#beforeFit), within));
    // A share is told of the cards, and not of the node's count of GPUs.
    const isSharer = pod.shape.cards?.dialect !== undefined;
    const terms = this.fitTerms(pod).filter(({ name }) => !isSharer || name !== GPU);
    for (const { name, free, amount } of terms) {
      const short = kernels.countShort(codes, count, free.at, amount);
      if (short > 0) reasons.set(name === 'pods' ? 'Too many pods' : `Insufficient ${name}`, short);
    }
    kernels.filterFit(codes, count, this.job(arena, pod, codes, terms), CODE.resources);
    this.cards.filter(codes, arena, pod);
    if (isSharer) kernels.filterFit(codes, count, this.job(arena, pod, codes, this.fitTerms(pod)), CODE.cards);
    applyFilters(codes, arena, this.states(pod, this.#afterFit));
    if (pod.deviceClaims.length > 0) kernels.filterFit(codes, count, this.job(arena, pod, codes), CODE.devices);
    const counts = arena.table(ABSENT + 1);
    kernels.histogram(counts, codes, count);
    CODE_TEXT.forEach((text, code) => {
      const nodes = engine.heap.i32[(counts >> 2) + code]!;
      if (nodes > 0 && code !== 0 && code !== CODE.resources) reasons.set(text, nodes);
    });
    return { codes, reasons };
  }
}

function applyFilters(codes: Pointer, arena: Arena, states: readonly PreFilterState[]): void {
  for (const { filter, exclude } of states) {
    filter?.(codes, arena);
    exclude?.(codes, arena);
  }
}
