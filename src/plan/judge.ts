import type { Cluster } from '../cluster/cluster.js';
import { ABSENT, type Site } from '../cluster/sites.js';
import type { Arena } from '../engine/arena.js';
import { type FitTerm, type Job, writeJob } from '../engine/job.js';
import type { Pointer } from '../engine/kernels.js';
import type { Pod, Wait } from '../model/types.js';
import { ClaimPlanner, hasClaims } from './claims/claim-planner.js';
import { AdviceRule } from './rules/advice.js';
import { ImageLocality } from './rules/images.js';
import { NodeRules } from './rules/node-rules.js';
import { Packing } from './rules/packing.js';
import { PodAffinityRule } from './rules/pod-affinity.js';
import { portsRule } from './rules/ports.js';
import { balancedTerms, fitTerms, scoredTerms } from './rules/resources.js';
import type { Bearing, Rule } from './rules/rule.js';
import { hasHardDefaults, Spread } from './rules/spread.js';
import { VERDICT, VERDICT_TEXT } from './rules/verdicts.js';

/**
 * Puts every rule to every node, for one pod. `within` is a mask of the nodes to consider, or 0 for all of them.
 * What is returned as a pointer lives as long as the arena, and must not be written to.
 */
export class Judge {
  readonly advice: AdviceRule;
  readonly packing: Packing;
  readonly claims: ClaimPlanner;
  readonly nodeRules: NodeRules;
  readonly #cluster: Cluster;
  readonly #images: ImageLocality;
  readonly #podAffinity: PodAffinityRule;
  /** In kube-scheduler's order, which decides the reason given for a node that fails several. */
  readonly #beforeFit: readonly Rule[];
  readonly #afterFit: readonly Rule[];
  readonly #rules: readonly Rule[];

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    this.nodeRules = new NodeRules(cluster);
    this.advice = new AdviceRule(cluster);
    this.packing = new Packing(cluster, this.nodeRules);
    this.claims = new ClaimPlanner(cluster, this.nodeRules);
    this.#images = new ImageLocality(cluster);
    this.#podAffinity = new PodAffinityRule(cluster);
    this.#beforeFit = [this.nodeRules, portsRule(cluster)];
    this.#afterFit = [
      this.claims.volumeRule,
      new Spread(cluster, this.nodeRules),
      this.#podAffinity,
      this.claims.deviceRule,
      this.advice,
    ];
    this.#rules = [...this.#beforeFit, ...this.#afterFit];
  }

  /** Why the pod can go nowhere, whatever room there is. */
  refusal(pod: Pod): Wait | undefined {
    if (pod.problem) return { reason: 'Invalid', message: pod.problem };
    const unknown = this.#podAffinity.cannotJudge(pod);
    if (unknown) return { reason: 'SchedulerError', message: `an affinity term selects namespaces, and ${unknown}` };
    const unread = this.dependsOnOwners(pod) && this.#cluster.owners.unknownFor(pod);
    if (unread) return { reason: 'SchedulerError', message: `a default spread constraint may apply, and ${unread}` };
    return hasClaims(pod) ? this.claims.refusal(pod) : undefined;
  }

  /** Whether Services and controllers have a say in where the pod may go. It is then woken by the topic `owners`. */
  dependsOnOwners(pod: Pod): boolean {
    return hasHardDefaults(pod, this.#cluster.profileOf(pod));
  }

  /** Empty when a node's fit and score for the pod depend on that node's resources alone. */
  bearings(pod: Pod, rules = this.#rules): Bearing[] {
    const profile = this.#cluster.profileOf(pod);
    const found = [];
    for (const rule of rules) {
      const bearing = rule.bearingOn(pod, profile);
      if (bearing) found.push(bearing);
    }
    return found;
  }

  /** Whether anything but the node's own labels, taints and resources can turn the pod away. */
  isConstrained(pod: Pod): boolean {
    return this.bearings(pod).some(({ gate, exclude }) => gate ?? exclude);
  }

  /** Whether two pods with no bearings get the same key on every node. */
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
    return fitTerms(this.#cluster.ledger, pod.shape, this.#cluster.profileOf(pod));
  }

  /** Its resources, and the devices that it claims by count. */
  allFitTerms(pod: Pod): FitTerm[] {
    const terms = this.fitTerms(pod);
    return pod.deviceClaims.length > 0 ? terms.concat(this.claims.fitTerms(pod)) : terms;
  }

  /** Every rule but resources. */
  verdicts(arena: Arena, pod: Pod, bearings: readonly Bearing[], within: Pointer): Pointer {
    const { engine } = this.#cluster;
    const shared = this.nodeRules.verdicts(pod.shape, this.#cluster.profileOf(pod));
    if (within === 0 && bearings.length === 0) return shared;
    const verdicts = arena.copyOf(shared);
    if (within !== 0) engine.kernels.merge(verdicts, within, engine.count, VERDICT.outside);
    applyGates(verdicts, arena, bearings);
    return verdicts;
  }

  /** Leaves out the rules that placing other pods could satisfy, so a node that fails here fails in any plan. */
  relaxedVerdicts(arena: Arena, pod: Pod, within: Pointer): Pointer {
    return this.verdicts(
      arena,
      pod,
      this.bearings(pod).map(({ exclude }) => ({ exclude })),
      within,
    );
  }

  /** The record for the fused kernel. */
  job(arena: Arena, pod: Pod, verdicts: Pointer, fit = this.allFitTerms(pod)): Pointer {
    const { engine, ledger, sites } = this.#cluster;
    const profile = this.#cluster.profileOf(pod);
    const job: Job = {
      verdicts,
      ties: sites.ties.at,
      bonus: this.#images.bonus(pod.shape, profile),
      packing: 0,
      fit,
      scored: scoredTerms(ledger, pod.shape, profile),
      balanced: balancedTerms(ledger, pod.shape, profile),
      strategy: profile.strategy,
      fitWeight: profile.weights.NodeResourcesFit,
      balanceWeight: profile.weights.NodeResourcesBalancedAllocation,
    };
    return writeJob(engine, arena, this.packing.applyTo(job, arena, pod, profile));
  }

  /** Every node's key: negative where the pod may not go, and highest where it should. */
  keys(arena: Arena, pod: Pod, bearings: readonly Bearing[], within: Pointer): Pointer {
    const { kernels, count } = this.#cluster.engine;
    const keys = arena.bytes(count * 8);
    kernels.scoreInto(keys, this.job(arena, pod, this.verdicts(arena, pod, bearings, within)), count);
    if (!bearings.some(({ score }) => score)) return keys;
    const feasible = arena.bytes(count);
    kernels.markInfeasible(feasible, keys, count);
    for (const { score } of bearings) score?.(keys, feasible, arena);
    return keys;
  }

  /** By default, for its resources alone, so that pods of one shape get one answer. */
  hasRoom(pod: Pod, { slot }: Site, terms = this.fitTerms(pod)): boolean {
    return terms.every(({ free, amount }) => this.#cluster.engine.heap.i64[(free.at >> 3) + slot]! >= amount);
  }

  /** Whether the pod may go on this one node. It visits no other unless the pod is constrained. */
  allows(pod: Pod, site: Site): boolean {
    const { engine } = this.#cluster;
    if (!site.node || !this.hasRoom(pod, site, this.allFitTerms(pod))) return false;
    const gates = this.bearings(pod).filter(({ gate, exclude }) => gate ?? exclude);
    return engine.withArena((arena) => {
      const verdicts = this.verdicts(arena, pod, gates, 0);
      return engine.heap.u8[verdicts + site.slot] === 0;
    });
  }

  /** The first rule that each node fails, resources included, and how many nodes each reason turns away. */
  diagnose(arena: Arena, pod: Pod, within: Pointer): { verdicts: Pointer; reasons: Map<string, number> } {
    const { engine } = this.#cluster;
    const { kernels, count } = engine;
    const reasons = new Map<string, number>();
    const verdicts = arena.copyOf(this.verdicts(arena, pod, this.bearings(pod, this.#beforeFit), within));
    for (const { name, free, amount } of this.fitTerms(pod)) {
      const short = kernels.countShort(verdicts, count, free.at, amount);
      if (short > 0) reasons.set(name === 'pods' ? 'Too many pods' : `Insufficient ${name}`, short);
    }
    kernels.gateFit(verdicts, count, this.job(arena, pod, verdicts, this.fitTerms(pod)), VERDICT.resources);
    applyGates(verdicts, arena, this.bearings(pod, this.#afterFit));
    if (pod.deviceClaims.length > 0) {
      kernels.gateFit(verdicts, count, this.job(arena, pod, verdicts), VERDICT.devices);
      for (const [feature, nodes] of this.claims.unsupportedFor(pod))
        reasons.set(`node(s) had devices with ${feature}, which tutti does not implement`, nodes);
    }

    const counts = arena.table(ABSENT + 1);
    kernels.histogram(counts, verdicts, count);
    VERDICT_TEXT.forEach((text, code) => {
      const nodes = engine.heap.i32[(counts >> 2) + code]!;
      if (nodes > 0 && code !== 0 && code !== VERDICT.resources) reasons.set(text, nodes);
    });
    return { verdicts, reasons };
  }
}

function applyGates(verdicts: Pointer, arena: Arena, bearings: readonly Bearing[]): void {
  for (const { gate, exclude } of bearings) {
    gate?.(verdicts, arena);
    exclude?.(verdicts, arena);
  }
}
