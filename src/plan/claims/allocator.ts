// Finds devices for several claims at once. It tries each choice of subrequests and of values for the constraints;
// what is left is a bipartite matching, unless devices are shared, partitioned or must differ.
import { type DeviceState, isPlain } from '../../cache/claims/device-state.js';
import { covers, type DeviceOption, type DeviceSpec, MAX_DEVICES } from '../../model/claims/device-claim.js';
import { attributeOf } from '../../model/claims/devices.js';
import { hasRoomFor, mayRepeat, searchDevices } from './device-search.js';
import type { Ask, Grant } from './grant.js';

/** In devices looked at, for one node. */
const EFFORT = 200_000;

export type Outcome = readonly Grant[] | 'impossible' | 'cut-short';

const isUnheld = ({ holders }: DeviceState): boolean => holders === 0;

/** `offered` gives the devices within a claim's reach that pass an option's selectors, held or not. */
export function allocate(
  specs: readonly DeviceSpec[],
  offered: (option: DeviceOption, claim: number) => readonly DeviceState[],
  isFree = isUnheld,
  budget = { left: EFFORT },
): Outcome {
  const requests = specs.flatMap(({ requests }, claim) =>
    requests.map((options) => options.flatMap((option) => askFor(claim, option, offered(option, claim), isFree) ?? [])),
  );
  if (requests.some((asks) => asks.length === 0)) return 'impossible';
  const constraints = specs.flatMap(({ constraints }, claim) => constraints.map((one) => ({ ...one, claim })));

  const isMatching =
    !constraints.some(({ distinct }) => distinct) &&
    requests.every((asks) => asks.every(({ items }) => items.every(isPlain)));
  const coveredBy = (constraint: (typeof constraints)[number], asks: readonly Ask[]): Ask[] =>
    asks.filter(({ claim, option }) => claim === constraint.claim && covers(constraint.requests, option));

  function assign(asks: readonly Ask[]): readonly Grant[] | undefined {
    if (isMatching) return match(asks);
    const apart = constraints.filter(({ distinct }) => distinct).map((one) => ({ ...one, asks: coveredBy(one, asks) }));
    return searchDevices(asks, apart, budget);
  }

  function choose(asks: readonly Ask[]): readonly Grant[] | undefined {
    const choices = requests[asks.length];
    if (!choices) return constrain(asks, 0);
    if (choices.length > 1 && asks.length > 1 && ((budget.left -= sizeOf(asks)) < 0 || !assign(asks))) return undefined;
    for (const ask of choices) {
      if (--budget.left < 0) return undefined;
      const inClaim = asks.reduce((sum, { claim, count }) => sum + (claim === ask.claim ? count : 0), ask.count);
      const grants = inClaim <= MAX_DEVICES ? choose([...asks, ask]) : undefined;
      if (grants) return grants;
    }
    return undefined;
  }

  function constrain(asks: readonly Ask[], index: number): readonly Grant[] | undefined {
    const size = sizeOf(asks);
    budget.left -= size;
    const constraint = constraints[index];
    if (!constraint) return assign(asks);
    const bound = coveredBy(constraint, asks);
    if (bound.length === 0 || constraint.distinct) return constrain(asks, index + 1);
    // Narrowing cannot mend a matching, so a dead end is left before the values of later constraints are tried.
    if (constraints.length > 1 && !assign(asks)) return undefined;
    const valueOf = new Map(
      bound.flatMap(({ items }) => items.map((item) => [item, attributeOf(item.device!, constraint.attribute)])),
    );
    for (const value of new Set(bound[0]!.items.map((item) => valueOf.get(item)))) {
      if (value === undefined) continue;
      if ((budget.left -= size) < 0) return undefined;
      const narrowed = asks.map((ask) =>
        bound.includes(ask) ? { ...ask, items: ask.items.filter((item) => valueOf.get(item) === value) } : ask,
      );
      const grants = narrowed.every(mayBeEnough) && constrain(narrowed, index + 1);
      if (grants) return grants;
    }
    return undefined;
  }

  return choose([]) ?? (budget.left < 0 ? 'cut-short' : 'impossible');
}

const sizeOf = (asks: readonly Ask[]): number => asks.reduce((sum, { items }) => sum + items.length, 0);

function askFor(
  claim: number,
  option: DeviceOption,
  offered: readonly DeviceState[],
  isFree: (item: DeviceState) => boolean,
): Ask | undefined {
  const items = option.adminAccess
    ? offered
    : offered.filter((item) => (isPlain(item) ? isFree(item) : hasRoomFor(item, option)));
  const count = option.count === 'all' ? Math.max(1, offered.length) : option.count;
  if (option.count === 'all' && !offered.every(({ poolIsWhole }) => poolIsWhole)) return undefined;
  const ask = { claim, option, items, count };
  return mayBeEnough(ask) ? ask : undefined;
}

const mayBeEnough = (ask: Ask): boolean => ask.items.length >= ask.count || mayRepeat(ask);

/** Gives each request the first devices that are left, and moves an earlier request aside only when it must. */
function match(asks: readonly Ask[]): readonly Grant[] | undefined {
  if (asks.length === 1) return [{ ...asks[0]!, items: asks[0]!.items.slice(0, asks[0]!.count) }];
  const owners = new Map<DeviceState, Ask>();
  const grow = (ask: Ask, visited: Set<Ask>): boolean => {
    visited.add(ask);
    const item =
      ask.items.find((one) => !owners.has(one)) ??
      ask.items.find((one) => !visited.has(owners.get(one)!) && grow(owners.get(one)!, visited));
    if (item) owners.set(item, ask);
    return item !== undefined;
  };
  for (const ask of asks) for (let left = ask.count; left > 0; left--) if (!grow(ask, new Set())) return undefined;
  return asks.map((ask) => ({ ...ask, items: ask.items.filter((item) => owners.get(item) === ask) }));
}
