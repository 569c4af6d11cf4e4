import { Budgets } from '../../cluster/budgets.js';
import type { Gang } from '../../cluster/gang.js';
import { addPods, type Amounts } from '../../cluster/queues/queue.js';
import type { Resident, Site } from '../../cluster/sites.js';
import type { Unit } from '../../model/unit.js';
import { hasClaims } from '../claims/claim-planner.js';
import { groupAlike, hardestFirst } from '../order.js';
import type { Planner } from '../planner.js';
import type { Seat } from '../trial.js';
import { type Ground, Rights } from './rights.js';
import { propose, proposeThoroughly } from './search.js';
import { Sizes } from './sizes.js';
import type { Scene } from './stage.js';
import { Survey } from './survey.js';
import { type Victim, Victims } from './victims.js';

/** How many of the cheapest proposals are put to the planner before a thorough search. */
const MOST_VERIFIED = 4;

export type Preemption =
  /** The unit fits on these seats once the victims, if any, and the pods that are already leaving have gone. */
  | { readonly result: 'found'; readonly victims: readonly Victim[]; readonly seats: readonly Seat[] }
  | {
      readonly result: 'none';
      /** Whether any pod was one that the unit might evict, or its queue has a share. */
      readonly hopeful: boolean;
      /** Whether some were passed over for a reason that will soon end, such as a commit under way. */
      readonly transient: boolean;
      /** When one that has not yet had its queue's minimum runtime may be evicted. */
      readonly ripensAt: number;
      readonly examined: Scene['examined'];
    };

type Found = Extract<Preemption, { result: 'found' }>;

/** A unit in, victims and seats out. It does no I/O, and leaves the ledger as it found it. */
export class Preemptor {
  readonly budgets = new Budgets();
  readonly survey: Survey;
  readonly #planner: Planner;

  /** Make it before the watches start. */
  constructor(planner: Planner) {
    this.#planner = planner;
    this.survey = new Survey(planner.cluster);
    planner.cluster.sources.push(this.budgets.catalog);
  }

  /** For a unit that does not fit as things are. `earlier` are the seats that it was nominated for, if any. */
  async plan(unit: Unit, earlier?: readonly Seat[]): Promise<Preemption> {
    const { cluster } = this.#planner;
    const none = { result: 'none', hopeful: false, transient: false, ripensAt: Infinity, examined: new Map() } as const;
    this.survey.refresh();
    const rights = new Rights(cluster, unit);
    if (!earlier && rights.grounds(this.survey).length === 0) return { ...none, hopeful: rights.hasShare };

    cluster.reservations.viewAs(unit);
    const leaving = this.#leaving();
    for (const { pod } of leaving) cluster.ledger.discharge(pod.uid);
    try {
      const seats = leaving.length > 0 && (await this.#verify(unit, earlier));
      if (seats) return { result: 'found', victims: [], seats };
      let [transient, ripensAt] = [false, Infinity];
      const remaining = leaving.length > 0 ? new Rights(cluster, unit) : rights;
      for (const grounds of remaining.grounds(this.survey)) {
        const scene = this.#scene(unit, remaining, grounds, none.examined);
        const found = await this.#search(scene);
        if (found) return (await this.#sparingGangs(scene, found.victims)) ?? found;
        transient ||= scene.victims.transient;
        ripensAt = Math.min(ripensAt, scene.victims.ripensAt);
      }
      return { ...none, hopeful: true, transient, ripensAt };
    } finally {
      for (const { pod, site } of leaving) cluster.ledger.charge(pod, site);
    }
  }

  #leaving(): Resident[] {
    const { ledger, pods } = this.#planner.cluster;
    const residents: Resident[] = [];
    for (const uid of this.survey.leaving) {
      const resident = ledger.resident(uid);
      if (resident && pods.standingOf(resident.pod) === 'leaving') residents.push(resident);
      else this.survey.leaving.delete(uid);
    }
    return residents;
  }

  #scene(unit: Unit, rights: Rights, grounds: Ground[], examined: Scene['examined']): Scene {
    const planner = this.#planner;
    const { survey, budgets } = this;
    const { cluster, judge } = planner;
    const groups = hardestFirst(groupAlike(unit.members));
    const sizes = new Sizes(cluster, judge, groups);
    const victims = new Victims(cluster, budgets, unit, sizes, rights, grounds);
    const constrained = groups.some((pods) =>
      pods.some((pod, at) => hasClaims(pod) || (pod.labels !== pods[at - 1]?.labels && judge.isConstrained(pod))),
    );
    return { planner, survey, budgets, unit, groups, sizes, victims, constrained, examined };
  }

  /** A gang takes surplus members of any priority below its own before it breaks another gang. */
  async #sparingGangs(scene: Scene, victims: readonly Victim[]): Promise<Found | undefined> {
    if (scene.unit.kind === 'lone' || !this.survey.lightest.includes(0) || !breaksAGang(victims)) return undefined;
    scene.victims.surplusOnly = true;
    const proposal = propose(scene).find(({ cost }) => cost.breaks === 0);
    const seats = proposal && (await this.#verifyWithout(scene, proposal.victims));
    return seats && { result: 'found', victims: proposal.victims, seats };
  }

  async #search(scene: Scene): Promise<Found | undefined> {
    const proposals = propose(scene).slice(0, MOST_VERIFIED);
    for (const { victims } of proposals) {
      const seats = await this.#verifyWithout(scene, victims);
      if (seats) return { result: 'found', victims, seats };
    }
    const { unit, groups, constrained } = scene;
    const greedySuffices = unit.members.length === 1 || (groups.length === 1 && !constrained && proposals.length === 0);
    const victims = greedySuffices ? undefined : (await proposeThoroughly(scene))?.victims;
    const seats = victims && (await this.#verifyWithout(scene, victims));
    return seats && { result: 'found', victims, seats };
  }

  async #verifyWithout({ unit, constrained }: Scene, victims: readonly Victim[]): Promise<readonly Seat[] | undefined> {
    // With no one to evict, whatever holds the unit up is not room.
    if (victims.length === 0) return undefined;
    const { ledger, shares } = this.#planner.cluster;
    // When only room matters, handing it back node by node is much cheaper than discharging each pod.
    const rooms = constrained || shares.usage.counting ? undefined : roomsOf(victims);
    if (rooms) for (const [site, room] of rooms) ledger.reserve(site, room, -1);
    else for (const { pod } of victims) ledger.discharge(pod.uid);
    try {
      return await this.#verify(unit);
    } finally {
      if (rooms) for (const [site, room] of rooms) ledger.reserve(site, room, 1);
      else for (const { pod, site } of victims) ledger.charge(pod, site);
    }
  }

  /** Seats for the whole unit on the ledger as it stands, by every test that a real plan must pass. */
  async #verify(unit: Unit, preferred?: readonly Seat[]): Promise<readonly Seat[] | undefined> {
    const planner = this.#planner;
    if (planner.cluster.shares.excess(unit.members).length > 0) return undefined;
    const trial = planner.trial();
    try {
      const kept =
        preferred?.length === unit.members.length &&
        planner.topology.allows(preferred) &&
        planner.fitter.seatAt(trial, preferred);
      if (!kept && (await planner.topology.fit(trial, unit.members)) !== 'fits') return undefined;
      const seats = trial.seats.slice();
      return planner.advisers.some((adviser) => adviser.vet?.(unit, trial)) ? undefined : seats;
    } finally {
      trial.undo();
    }
  }
}

function breaksAGang(victims: readonly Victim[]): boolean {
  const lost = new Map<Gang, number>();
  for (const { gang } of victims) if (gang) lost.set(gang, (lost.get(gang) ?? 0) + 1);
  return [...lost].some(
    ([{ live, count, spec }, members]) => live + count.succeeded - members < (spec?.minimum ?? Infinity),
  );
}

/** What pods ask for, summed by node. */
export function roomsOf(seats: readonly Seat[]): Map<Site, Amounts> {
  const rooms = new Map<Site, Amounts>();
  for (let start = 0, end = 1; start < seats.length; start = end++) {
    const { pod, site } = seats[start]!;
    while (end < seats.length && seats[end]!.site === site && seats[end]!.pod.shape === pod.shape) end++;
    let room = rooms.get(site);
    if (!room) rooms.set(site, (room = new Map<string, bigint>()));
    addPods(room, pod, BigInt(end - start));
  }
  return rooms;
}
