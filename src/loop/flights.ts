import type { Gang } from '../cluster/gang.js';
import type { Site } from '../cluster/sites.js';
import type { CommitHost, Outcome } from '../commit/contract.js';
import type { PodGroup } from '../model/gang.js';
import { parseGroup } from '../model/group.js';
import type { ApiObject } from '../model/kinds.js';
import type { Plan } from '../model/plan.js';
import type { Pod } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { hasClaims } from '../plan/claims/claim-planner.js';
import type { Seat } from '../plan/trial.js';
import { claimsFor } from './claims.js';
import { mayTurnAway } from './crossing.js';
import type { Parts } from './parts.js';
import { membersOf, type Recovery, timeoutOf } from './recovery.js';

interface Flight {
  readonly unit: Unit;
  readonly attempts: number;
  readonly plannedAt: number;
  readonly bound: Pod[];
  /** The started gang that it adds to. Should that lose its last live member, the whole minimum is needed again. */
  readonly joins: Gang | undefined;
}

/** Where a member in flight is charged, and how things stood when that was last found good. */
interface Berth {
  readonly pod: Pod;
  readonly flight: Flight;
  readonly site: Site;
  readonly siteVersion: number;
  /** Set once someone else has bound a pod that may turn this one away, from whatever node. */
  crossed?: true;
  /** Set once the watch has shown it bound. It may have gone again before the commit looks. */
  landed?: true;
}

const STALE: Outcome = { result: 'stale' };

/** Charges plans, hands them to the committer, and books what comes of them. */
export class Flights implements CommitHost {
  /** Called with a unit's key when its commit has ended. */
  onLanded: (key: string) => void = () => {};
  /** Called with a unit whose commit has ended without binding all of it. */
  onFailed: (unit: Unit) => void = () => {};
  readonly #parts: Parts;
  readonly #recovery: Recovery;
  readonly #berths = new Map<string, Berth>();
  /** For each gang, the surplus commit of this round that reads its group afresh, on behalf of the others. */
  readonly #rechecks = new Map<Gang, Promise<boolean>>();

  constructor(parts: Parts, recovery: Recovery) {
    this.#parts = parts;
    this.#recovery = recovery;
    const { pods } = parts.cluster;
    let { foreignBinds } = pods;
    pods.onChange.push((after, before) => {
      if (foreignBinds !== pods.foreignBinds) this.#sawForeign(after!);
      ({ foreignBinds } = pods);
      if (!after?.nodeName || before?.nodeName) return;
      const berth = this.#berths.get(after.uid);
      if (berth) berth.landed = true;
      recovery.sawBound(after);
    });
  }

  startRound(): void {
    this.#rechecks.clear();
  }

  launch(unit: Unit, seats: readonly Seat[], attempts: number): void {
    const { cluster, committer, turns, clock, planner } = this.#parts;
    const gangs = unit.kind === 'lone' ? [] : unit.names.flatMap((name) => cluster.gangs.get(name) ?? []);
    const grows = unit.kind === 'repair' || (unit.kind === 'surplus' && gangs[0]!.spec?.minimum !== 0);
    const flight: Flight = { unit, attempts, plannedAt: clock.now(), bound: [], joins: grows ? gangs[0] : undefined };
    const claims = claimsFor(this.#parts, seats);
    for (const { pod, site } of seats) {
      cluster.pods.assume(pod.uid, site);
      this.#berth(pod, flight, site);
    }

    // Surplus members have their room at once, but bind only after the minimum has.
    const surplusOf = unit.kind === 'surplus' ? gangs[0] : undefined;
    const gate = surplusOf && (surplusOf.committing ?? this.#rechecks.get(surplusOf));
    const plan = this.#plan(unit, seats, gangs, !gate);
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
    turns.after(outcome, (ended) => {
      if (ended.result === 'broken') this.#leaveUnfinished(flight, seats, gangs, ended.commitId);
      for (const { pod } of seats) {
        this.#berths.delete(pod.uid);
        cluster.pods.release(pod.uid);
        if (hasClaims(pod)) planner.judge.claims.release(pod);
      }
      this.#land(flight, plan, gangs, ended);
      openGate?.(ended.result === 'completed');
    });
  }

  pod(uid: string): Pod | undefined {
    return this.#parts.cluster.pods.get(uid);
  }

  roomFor(pod: Pod): string | undefined {
    const berth = this.#berths.get(pod.uid);
    const stands = berth && !berth.crossed && berth.siteVersion === berth.site.version;
    return stands && !this.#isOrphaned(berth.flight) ? berth.site.name : undefined;
  }

  isOrphaned({ uid }: Pod): boolean {
    const berth = this.#berths.get(uid);
    return berth !== undefined && this.#isOrphaned(berth.flight);
  }

  placeAgain({ uid }: Pod): Promise<string | undefined> {
    const { cluster, planner, turns } = this.#parts;
    return new Promise((resolve) =>
      turns.defer(async () => {
        const pod = cluster.pods.get(uid);
        const berth = this.#berths.get(uid);
        if (!pod || !berth || cluster.pods.standingOf(pod) !== 'flying' || this.#isOrphaned(berth.flight))
          return resolve(undefined);
        cluster.settle();
        const site = await planner.placeAgain(pod, berth.flight.unit);
        if (site) {
          cluster.pods.assume(uid, site);
          this.#berth(pod, berth.flight, site);
        }
        resolve(site?.name);
      }),
    );
  }

  bound(pod: Pod, node: string): void {
    const { cluster, reporter, observer, turns, clock, log } = this.#parts;
    turns.defer(() => cluster.pods.confirm(pod.uid, node));
    reporter.bound(pod, node);
    log.verbose(2, 'Successfully bound pod to node', { pod: `${pod.namespace}/${pod.name}`, node });
    const flight = this.#berths.get(pod.uid)?.flight;
    if (!flight) return;
    flight.bound.push(pod);
    const now = clock.now();
    observer.podBound(
      pod.schedulerName,
      flight.attempts,
      Math.max(0, now - pod.createdAt) / 1000,
      (now - flight.plannedAt) / 1000,
    );
  }

  refused(pod: Pod, message: string): void {
    this.#parts.reporter.waiting(pod, { reason: 'SchedulerError', message });
  }

  groupChanged({ kind, namespace, name, uid }: PodGroup, object: ApiObject | undefined): void {
    const catalog = this.#parts.cluster.gangs.groups[kind];
    const key = `${namespace}/${name}`;
    this.#parts.turns.defer(() => {
      if (catalog.items.get(key)?.uid === uid) catalog.put(key, object && parseGroup(kind, object));
    });
  }

  /** A bind is booked a round after it lands, and until then its pod reads as flying. */
  #isOrphaned({ joins, bound }: Flight): boolean {
    return joins?.live === 0 && !bound.some(({ uid }) => joins.standingOf(uid) === 'flying');
  }

  #berth(pod: Pod, flight: Flight, site: Site): void {
    this.#berths.set(pod.uid, { pod, flight, site, siteVersion: site.version });
  }

  #sawForeign(other: Pod): void {
    for (const berth of this.#berths.values())
      if (!berth.landed && mayTurnAway(this.#parts.cluster, other, berth.pod)) berth.crossed = true;
  }

  #plan(unit: Unit, seats: readonly Seat[], gangs: readonly Gang[], recheck: boolean): Plan {
    const { unfinished } = gangs[0] ?? {};
    return {
      placements: seats.map(({ pod, site }) => ({ pod, node: site.name })),
      alreadyBound: unit.kind === 'unfinished' && unfinished ? membersOf(unfinished) : [],
      recheck: recheck ? gangs.flatMap(({ group }) => group ?? []) : [],
      probe: seats.length > 1 && unit.names.some((name) => this.#parts.backoffs.wasRefused(name)),
      timeoutMs: timeoutOf(gangs),
      rollback: unit.profile.rollback,
    };
  }

  #leaveUnfinished({ bound }: Flight, seats: readonly Seat[], gangs: readonly Gang[], commitId: string): void {
    const known = new Set(bound.map(({ uid }) => uid));
    const members = seats.map(({ pod }) => pod);
    const unbound = members.filter(({ uid }) => !known.has(uid) && !this.#berths.get(uid)!.landed);
    this.#recovery.broke(gangs, commitId, members, unbound);
  }

  #land({ unit, bound }: Flight, plan: Plan, gangs: readonly Gang[], outcome: Outcome): void {
    const { cluster, backoffs, reporter, observer, clock, log } = this.#parts;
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
        const pod = cluster.pods.get(uid);
        if (pod && ['waiting', 'flying'].includes(cluster.pods.standingOf(pod))) reporter.waiting(pod, wait);
      }
    }
    this.onLanded(unit.key);
    if (result !== 'completed') this.onFailed(unit);
    if (unit.needs.length === 0) return;

    const ended = result === 'completed' || result === 'rolled_back' ? result : 'abandoned';
    observer.gangCommitted(ended, plan.placements.length, Math.max(0, clock.now() - unit.createdAt) / 1000);
    for (const gang of gangs) {
      gang.committing = undefined;
      cluster.signals.raise(`committed ${gang.id}`);
      cluster.gangs.touch(gang);
    }
    if (result === 'completed') {
      this.#recovery.close(gangs);
      for (const { gang: id, spec } of unit.needs) {
        const gang = cluster.gangs.get(id);
        if (gang?.live) gang.metMinimum = spec.minimum;
      }
    } else if (result === 'rolled_back') {
      this.#recovery.close(gangs);
      if (plan.rollback) this.#recovery.rolledBack([...plan.alreadyBound, ...bound], outcome.message);
    }
  }
}
