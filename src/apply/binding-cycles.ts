import type { Cache } from '../cache/cache.js';
import type { Gang } from '../cache/gang.js';
import type { NodeInfo } from '../cache/nodes.js';
import type { Placement } from '../cache/transaction.js';
import type { Decision } from '../cycle/decision.js';
import type { Extenders } from '../kube/extenders/extenders.js';
import type { PodGroup } from '../model/gang.js';
import { parseGroup } from '../model/group.js';
import type { ApiObject } from '../model/kinds.js';
import type { Plan } from '../model/plan.js';
import { hasClaims } from '../model/pod-claims.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { mayTurnAway } from '../plan/crossing.js';
import type { Planner } from '../plan/planner.js';
import type { Backoffs } from '../queue/backoffs.js';
import { CardAgents } from './cards/agents.js';
import type { ClaimBinder } from './claim-binder.js';
import { claimsFor } from './claims.js';
import { Committer } from './commit/committer.js';
import type { CommitHost, Outcome } from './commit/contract.js';
import type { Effects } from './effects.js';
import { membersOf, Recovery, timeoutOf } from './recovery.js';

type BindDecision = Extract<Decision, { type: 'bind' }>;

interface BindingCycle {
  readonly unit: Unit;
  readonly attempts: number;
  readonly plannedAt: number;
  readonly bound: Pod[];
  /** The started gang that it adds to. Should that lose its last live member, the whole minimum is needed again. */
  readonly joins: Gang | undefined;
}

/** Where a member in flight is charged, and how things stood when that was last found good. */
interface AssumedPod {
  readonly pod: Pod;
  readonly cycle: BindingCycle;
  readonly nodeInfo: NodeInfo;
  readonly nodeVersion: number;
  /** Set once someone else has bound a pod that may turn this one away, from whatever node. */
  crossed?: true;
  /** Set once the watch has shown it bound. It may have gone again before the commit looks. */
  landed?: true;
}

const STALE: Outcome = { result: 'stale' };

/** Charges plans, hands them to the committer, and books what comes of them. */
export class BindingCycles implements CommitHost {
  readonly committer: Committer;
  readonly recovery: Recovery;
  readonly agents: CardAgents;
  readonly #effects: Effects;
  readonly #cache: Cache;
  readonly #planner: Planner;
  readonly #backoffs: Backoffs;
  readonly #claimBinder: ClaimBinder;
  readonly #assumedPods = new Map<string, AssumedPod>();
  /** For each gang, the surplus commit of this round that reads its group afresh, on behalf of the others. */
  readonly #rechecks = new Map<Gang, Promise<boolean>>();

  constructor(
    effects: Effects,
    planner: Planner,
    backoffs: Backoffs,
    claimBinder: ClaimBinder,
    extenders: Extenders | undefined,
  ) {
    const { cache } = planner;
    this.#effects = effects;
    this.#cache = cache;
    this.#planner = planner;
    this.#backoffs = backoffs;
    this.#claimBinder = claimBinder;
    this.agents = new CardAgents(effects, cache, extenders);
    this.committer = new Committer({ ...effects, extenders, host: this, agents: this.agents });
    this.recovery = new Recovery(effects, cache, this.committer, backoffs);
    cache.events.on('foreignBind', (pod) => this.#sawForeign(pod));
    cache.events.on('pod', (after, before) => {
      if (!after?.nodeName || before?.nodeName) return;
      const assumedPod = this.#assumedPods.get(after.uid);
      if (assumedPod) assumedPod.landed = true;
      this.recovery.sawBound(after);
    });
  }

  startRound(): void {
    this.#rechecks.clear();
  }

  launch(unit: Unit, decision: BindDecision, attempts: number): void {
    const { loop, clock } = this.#effects;
    const cache = this.#cache;
    const planner = this.#planner;
    const { committer } = this;
    const { placements } = decision;
    const gangs = unit.kind === 'lone' ? [] : unit.names.flatMap((name) => cache.gangs.get(name) ?? []);
    const grows = unit.kind === 'repair' || (unit.kind === 'surplus' && gangs[0]!.spec?.minimum !== 0);
    const cycle: BindingCycle = {
      unit,
      attempts,
      plannedAt: clock.now(),
      bound: [],
      joins: grows ? gangs[0] : undefined,
    };
    const claims = claimsFor(planner, this.#claimBinder, placements);
    for (const placement of placements) {
      cache.pods.assume(placement);
      this.#track(placement.pod, cycle, placement.nodeInfo);
    }

    // Surplus members have their room at once, but bind only after the minimum has.
    const surplusOf = unit.kind === 'surplus' ? gangs[0] : undefined;
    const gate = surplusOf && (surplusOf.committing ?? this.#rechecks.get(surplusOf));
    const plan = this.#plan(unit, decision, gangs, !gate);
    const outcome = gate
      ? gate.then((open) => (open ? committer.commit(plan, claims) : STALE))
      : committer.commit(plan, claims);
    if (surplusOf && !gate && plan.recheck.length > 0 && !claims)
      this.#rechecks.set(
        surplusOf,
        outcome.then(
          ({ result }) => result !== 'stale',
          () => false,
        ),
      );
    let openGate: ((completed: boolean) => void) | undefined;
    if (unit.needs.length > 0) {
      const completed = new Promise<boolean>((resolve) => (openGate = resolve));
      for (const gang of gangs) gang.committing = completed;
    }
    loop.after(outcome, (ended) => {
      if (ended.result === 'broken') this.#leaveUnfinished(cycle, placements, gangs, ended.commitId);
      for (const { pod } of placements) {
        this.#assumedPods.delete(pod.uid);
        cache.pods.release(pod.uid);
        if (hasClaims(pod)) planner.framework.claims.release(pod);
      }
      this.#finishBinding(cycle, plan, gangs, ended);
      openGate?.(ended.result === 'completed');
    });
  }

  pod(uid: string): Pod | undefined {
    return this.#cache.pods.get(uid);
  }

  roomFor(pod: Pod): string | undefined {
    const assumedPod = this.#assumedPods.get(pod.uid);
    const stands = assumedPod && !assumedPod.crossed && assumedPod.nodeVersion === assumedPod.nodeInfo.version;
    return stands && !this.#isOrphaned(assumedPod.cycle) ? assumedPod.nodeInfo.name : undefined;
  }

  isOrphaned({ uid }: Pod): boolean {
    const assumedPod = this.#assumedPods.get(uid);
    return assumedPod !== undefined && this.#isOrphaned(assumedPod.cycle);
  }

  placeAgain({ uid }: Pod): Promise<string | undefined> {
    const { loop } = this.#effects;
    const cache = this.#cache;
    const planner = this.#planner;
    return new Promise((resolve) =>
      loop.defer(async () => {
        const pod = cache.pods.get(uid);
        const assumedPod = this.#assumedPods.get(uid);
        if (!pod || !assumedPod || cache.pods.stateOf(pod) !== 'assumed' || this.#isOrphaned(assumedPod.cycle))
          return resolve(undefined);
        cache.settle();
        const placement = await planner.placeAgain(pod, assumedPod.cycle.unit);
        if (placement) {
          cache.pods.assume(placement);
          this.#track(pod, assumedPod.cycle, placement.nodeInfo);
        }
        resolve(placement?.nodeInfo.name);
      }),
    );
  }

  bound(pod: Pod, node: string): void {
    const { reporter, observer, loop, clock, log } = this.#effects;
    const cache = this.#cache;
    loop.defer(() => cache.pods.confirm(pod.uid, node));
    reporter.bound(pod, node);
    this.agents.bound(pod, node);
    log.verbose(2, 'Successfully bound pod to node', { pod: `${pod.namespace}/${pod.name}`, node });
    const cycle = this.#assumedPods.get(pod.uid)?.cycle;
    if (!cycle) return;
    cycle.bound.push(pod);
    const now = clock.now();
    observer.podBound(
      pod.schedulerName,
      cycle.attempts,
      Math.max(0, now - pod.createdAt) / 1000,
      (now - cycle.plannedAt) / 1000,
    );
  }

  refused(pod: Pod, message: string): void {
    this.#effects.reporter.waiting(pod, { reason: 'SchedulerError', message });
  }

  groupChanged({ kind, namespace, name, uid }: PodGroup, object: ApiObject | undefined): void {
    const store = this.#cache.gangs.groups[kind];
    const key = `${namespace}/${name}`;
    this.#effects.loop.defer(() => {
      if (store.items.get(key)?.uid === uid) store.put(key, object && parseGroup(kind, object));
    });
  }

  /** A bind is booked a round after it lands, and until then its pod reads as assumed. */
  #isOrphaned({ joins, bound }: BindingCycle): boolean {
    return joins?.live === 0 && !bound.some(({ uid }) => joins.stateOf(uid) === 'assumed');
  }

  #track(pod: Pod, cycle: BindingCycle, nodeInfo: NodeInfo): void {
    this.#assumedPods.set(pod.uid, { pod, cycle, nodeInfo, nodeVersion: nodeInfo.version });
  }

  #sawForeign(other: Pod): void {
    for (const assumedPod of this.#assumedPods.values())
      if (!assumedPod.landed && mayTurnAway(this.#cache, other, assumedPod.pod)) assumedPod.crossed = true;
  }

  #plan(unit: Unit, { placements, onLimit }: BindDecision, gangs: readonly Gang[], recheck: boolean): Plan {
    const { unfinished } = gangs[0] ?? {};
    return {
      placements: placements.map(({ pod, nodeInfo }) => ({
        pod,
        node: nodeInfo.name,
        limitMs: onLimit ? this.#cache.timeLimits.enforceableMs(pod) : undefined,
      })),
      alreadyBound: unit.kind === 'unfinished' && unfinished ? membersOf(unfinished) : [],
      recheck: recheck ? gangs.flatMap(({ group }) => group ?? []) : [],
      probe: placements.length > 1 && unit.names.some((name) => this.#backoffs.wasRefused(name)),
      timeoutMs: timeoutOf(gangs),
      rollback: unit.profile.rollback,
    };
  }

  #leaveUnfinished(
    { bound }: BindingCycle,
    placements: readonly Placement[],
    gangs: readonly Gang[],
    commitId: string,
  ): void {
    const known = new Set(bound.map(({ uid }) => uid));
    const members = placements.map(({ pod }) => pod);
    const unbound = members.filter(({ uid }) => !known.has(uid) && !this.#assumedPods.get(uid)!.landed);
    this.recovery.broke(gangs, commitId, members, unbound);
  }

  #finishBinding({ unit, bound }: BindingCycle, plan: Plan, gangs: readonly Gang[], outcome: Outcome): void {
    const { reporter, observer, clock, log } = this.#effects;
    const cache = this.#cache;
    const backoffs = this.#backoffs;
    const { result } = outcome;
    for (const name of unit.needs.length > 0 ? unit.names : [unit.key]) {
      if (result === 'completed') backoffs.succeeded(name);
      else backoffs.failed(name, result === 'refused' || result === 'rolled_back');
    }
    if ('message' in outcome) {
      log.error('A commit failed', { unit: unit.label, result, cause: outcome.message });
      observer.attempted(unit.profile.name, 'error', 0, plan.placements.length - bound.length);
      // The members that were not chosen wait for the same cause.
      const wait = { reason: 'SchedulerError', message: outcome.message } as const;
      for (const { uid } of unit.pods) {
        const pod = cache.pods.get(uid);
        if (pod && ['waiting', 'assumed'].includes(cache.pods.stateOf(pod))) reporter.waiting(pod, wait);
      }
    }
    cache.events.emit('commitEnded', unit, result === 'completed');
    if (unit.needs.length === 0) return;

    const ended = result === 'completed' || result === 'rolled_back' ? result : 'abandoned';
    observer.gangCommitted(ended, plan.placements.length, Math.max(0, clock.now() - unit.createdAt) / 1000);
    for (const gang of gangs) {
      gang.committing = undefined;
      cache.gangs.touch(gang);
    }
    if (result === 'completed') {
      this.recovery.close(gangs);
      for (const { gang: id, spec } of unit.needs) {
        const gang = cache.gangs.get(id);
        if (gang?.live) gang.metMinimum = spec.minimum;
      }
    } else if (result === 'rolled_back') {
      this.recovery.close(gangs);
      if (plan.rollback) this.recovery.rolledBack([...plan.alreadyBound, ...bound], outcome.message);
    }
  }
}
