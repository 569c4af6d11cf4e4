import type { Gang } from './gang.js';
import type { Gangs } from './gangs.js';
import type { GangId } from '../model/gang.js';
import { LARGEST_LINK_SET } from '../model/limits.js';
import { MultiMap } from '../util/multimap.js';

const linksOf = (gang: Gang): readonly GangId[] => gang.spec?.links ?? [];

/** A gang on the path of the search, with its place among the open gangs and the earliest place that it reaches. */
interface Visit {
  readonly links: Iterator<GangId, undefined>;
  readonly place: number;
  earliest: number;
}

/**
 * Which gangs start together: those that reach one another by links. Mutual links are the usual case; a longer ring
 * of one-sided links would otherwise wait for ever. It holds only while no gang changes.
 */
export class LinkSets {
  readonly #gangs: Gangs;
  readonly #counts: (other: Gang) => boolean;
  readonly #sets = new Map<Gang, readonly Gang[]>();

  /** Only gangs that pass `counts` are followed. */
  constructor(gangs: Gangs, counts: (other: Gang) => boolean) {
    this.#gangs = gangs;
    this.#counts = counts;
  }

  /** By id. Undefined if there are too many. */
  of(gang: Gang): readonly Gang[] | undefined {
    if (linksOf(gang).length === 0) return [gang];
    if (!this.#sets.has(gang)) this.#search(gang);
    const set = this.#sets.get(gang)!;
    return set.length > LARGEST_LINK_SET + 1 ? undefined : set;
  }

  /** Tarjan's algorithm, so that no tangle of links costs more than one pass over them. */
  #search(root: Gang): void {
    const open: Gang[] = [];
    const places = new Map<Gang, number>();
    const path: Visit[] = [];
    const enter = (gang: Gang): void => {
      places.set(gang, open.length);
      path.push({ links: linksOf(gang).values(), place: open.length, earliest: open.length });
      open.push(gang);
    };
    enter(root);
    for (let visit; (visit = path.at(-1));) {
      const id = visit.links.next().value;
      if (id !== undefined) {
        const to = this.#gangs.get(id);
        if (!to || this.#sets.has(to)) continue;
        if (places.has(to)) visit.earliest = Math.min(visit.earliest, places.get(to)!);
        else if (this.#counts(to)) enter(to);
        continue;
      }
      path.pop();
      const parent = path.at(-1);
      if (parent) parent.earliest = Math.min(parent.earliest, visit.earliest);
      if (visit.earliest < visit.place) continue;
      const set = open.splice(visit.place).sort((a, b) => (a.id < b.id ? -1 : 1));
      for (const gang of set) this.#sets.set(gang, set);
    }
  }
}

/** The link set of one gang, at a bounded cost: it is also undefined if the gang merely reaches too many. */
export function linkedWith(gangs: Gangs, gang: Gang, counts: (other: Gang) => boolean): readonly Gang[] | undefined {
  let reached = 0;
  const set = new LinkSets(gangs, (other) => counts(other) && ++reached <= LARGEST_LINK_SET).of(gang);
  return reached > LARGEST_LINK_SET ? undefined : set;
}

/** Who links to whom, backwards, so that a change to a gang reaches the gangs that wait for it. */
export class Backlinks {
  readonly #links = new Map<GangId, readonly GangId[]>();
  readonly #linkedFrom = new MultiMap<GangId, GangId>();

  /** Records a gang's present links, and returns every gang whose unit may change with it. */
  update(id: GangId, gang: Gang | undefined): GangId[] {
    const before = this.#links.get(id) ?? [];
    const after = gang ? linksOf(gang) : [];
    if (before !== after) {
      for (const to of before) this.#linkedFrom.file(to, id, -1);
      for (const to of after) this.#linkedFrom.file(to, id, 1);
      if (after.length > 0) this.#links.set(id, after);
      else this.#links.delete(id);
    }
    return [...(this.#linkedFrom.get(id) ?? [])];
  }
}
