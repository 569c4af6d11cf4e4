// The members that a gang's `minResources` promise, but that do not exist yet.
import { inNodeGroups } from '../cache/quota/node-groups.js';
import type { GangSpec, NodeConstraints } from '../model/gang.js';
import { beyond, standInFor } from '../model/group.js';
import { GPU, isAccelerator, unitOf } from '../model/quantity.js';
import { NONE } from '../model/raw.js';
import type { Pod, Resources } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import type { Planner } from './planner.js';

export interface LaterMembers {
  readonly spec: GangSpec;
  /** The members of the gang that are placed. Never empty. */
  readonly first: readonly Pod[];
  /** What the later ones ask for in all. */
  readonly wanted: Resources;
}

const MOST_STAND_INS = 4096n;
const ANYWHERE: NodeConstraints = {
  nodeRulesKey: 'anywhere',
  nodeSelector: NONE,
  nodeAffinity: { required: undefined, preferred: NONE },
  tolerations: [{ key: '', value: undefined, effect: '' }],
  nodeFeatures: NONE,
};

/** For each gang that would need more than these members of it ask for. */
export function laterMembersOf({ kind, needs }: Unit, members: readonly Pod[]): readonly LaterMembers[] {
  if (kind !== 'minimum') return NONE;
  return needs.flatMap(({ gang, spec, counted }) => {
    const first = spec.minResources.size > 0 ? members.filter(({ membership }) => membership!.gang === gang) : NONE;
    const wanted = beyond(spec.minResources, [...counted, ...first]);
    return wanted.size > 0 && first.length > 0 ? { spec, first, wanted } : [];
  });
}

/** What the unit's queues are charged when these members start: the members, and a stand-in for the later ones. */
export function chargedFor(unit: Unit, members = unit.members): readonly Pod[] {
  const later = laterMembersOf(unit, members);
  return later.length === 0
    ? members
    : [...members, ...later.map(({ first, wanted }) => standInFor(first[0]!, wanted))];
}

/** Pods that may run wherever the later members may. */
export function modelsOf({ framework, cache }: Planner, { spec, first, wanted }: LaterMembers): readonly Pod[] {
  const like = (constraints: NodeConstraints): Pod =>
    inNodeGroups(cache, { ...first[0]!, shape: { ...first[0]!.shape, ...constraints } });
  const models =
    spec.laterMembers.length > 0 ? spec.laterMembers.map(like) : first.map((pod) => inNodeGroups(cache, pod));
  const usable = framework.usableNodes(models);
  const isThere = (name: string): boolean => usable.some(({ slot }) => cache.ledger.account(name).total.at(slot) > 0n);
  // A driver that is kept off the GPU nodes says nothing of where its executors may go.
  return [...wanted.keys()].every(isThere) ? models : [like(ANYWHERE)];
}

/** How many members `wanted` is for, if it says so or is a multiple of what this one asks for. */
export function membersIn(wanted: Resources, { shape: { requests } }: Pod): bigint | undefined {
  if (wanted.has('pods')) return wanted.get('pods');
  const [first, ...rest] = [...wanted].map(([name, amount]) => {
    const each = requests.get(name);
    return each && amount % each === 0n ? amount / each : undefined;
  });
  return rest.every((count) => count === first) ? first : undefined;
}

/** The unit with stand-in pods for its later members, so that evictions and holds can make room for those too. */
export function withLaterMembers(planner: Planner, unit: Unit): Unit {
  const standIns = laterMembersOf(unit, unit.members).flatMap((later) =>
    standInsFor(modelsOf(planner, later)[0]!, later.wanted),
  );
  return standIns.length === 0 ? unit : { ...unit, members: [...unit.members, ...standIns] };
}

function standInsFor(model: Pod, wanted: Resources): Pod[] {
  const amounts = [...wanted].filter(([name]) => name !== 'pods');
  const [devices] = amounts.flatMap(([name, amount]) => (isAccelerator(name) ? (amount - 1n) / unitOf(name) + 1n : []));
  // With nothing better to go by, each has one accelerator, or is no larger than the first member.
  const multiples = amounts.map(([name, amount]) => (amount - 1n) / (model.shape.requests.get(name) ?? amount) + 1n);
  const guess = membersIn(wanted, model) ?? devices ?? multiples.reduce((a, b) => (a > b ? a : b));
  const count = guess < MOST_STAND_INS ? guess : MOST_STAND_INS;
  const podAffinity = { near: NONE, apart: NONE, preferred: NONE };
  const shapes = new Map<string, Pod['shape']>();
  return Array.from({ length: Number(count) }, (_, index) => {
    const parts = amounts.map(([name, amount]) => {
      const step = name === GPU && amount % unitOf(GPU) === 0n ? unitOf(GPU) : 1n;
      return [name, step * (amount / step / count + (index < (amount / step) % count ? 1n : 0n))] as const;
    });
    const key = parts.join();
    const requests = new Map(parts.filter(([, amount]) => amount > 0n));
    if (!shapes.has(key))
      shapes.set(key, { ...model.shape, requests, cards: undefined, ports: NONE, podAffinity, spread: NONE });
    return { ...model, uid: `${model.uid} ${index}`, shape: shapes.get(key)!, volumes: NONE, deviceClaims: NONE };
  });
}
