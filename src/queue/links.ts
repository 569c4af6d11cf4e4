import type { Gang } from '../cluster/gang.js';
import type { Gangs } from '../cluster/gangs.js';
import type { GangId } from '../model/gang.js';
import { LARGEST_LINK_SET } from '../model/limits.js';

const linksOf = (gang: Gang): readonly GangId[] => gang.spec?.links ?? [];

/**
 * The gangs that start together with this one, by id: those that it reaches by links and that reach it in turn.
 * Mutual links are the usual case; a longer ring of one-sided links would otherwise wait for ever.
 * Undefined if there are too many. Only gangs that pass `counts` are followed.
 */
export function linkedWith(gangs: Gangs, gang: Gang, counts: (other: Gang) => boolean): Gang[] | undefined {
  if (linksOf(gang).length === 0) return [gang];
  const linkedFrom = new Map<Gang, Gang[]>([[gang, []]]);
  for (const from of linkedFrom.keys()) {
    for (const id of linksOf(from)) {
      const to = gangs.get(id);
      if (!to || (to !== gang && !counts(to))) continue;
      if (!linkedFrom.has(to)) linkedFrom.set(to, []);
      linkedFrom.get(to)!.push(from);
    }
    if (linkedFrom.size > LARGEST_LINK_SET + 1) return undefined;
  }
  const together = new Set([gang]);
  for (const member of together) for (const from of linkedFrom.get(member)!) together.add(from);
  return [...together].sort((a, b) => (a.id < b.id ? -1 : 1));
}

/** Who links to whom, backwards, so that a change to a gang reaches the gangs that wait for it. */
export class Backlinks {
  readonly #links = new Map<GangId, readonly GangId[]>();
  readonly #linkedFrom = new Map<GangId, Set<GangId>>();

  /** Records a gang's present links, and returns every gang whose unit may change with it. */
  update(id: GangId, gang: Gang | undefined): GangId[] {
    const before = this.#links.get(id) ?? [];
    const after = gang ? linksOf(gang) : [];
    if (before !== after) {
      for (const to of before)
        if (this.#linkedFrom.get(to)?.delete(id) && this.#linkedFrom.get(to)!.size === 0) this.#linkedFrom.delete(to);
      for (const to of after) this.#linkedFrom.set(to, (this.#linkedFrom.get(to) ?? new Set()).add(id));
      if (after.length > 0) this.#links.set(id, after);
      else this.#links.delete(id);
    }
    return [...(this.#linkedFrom.get(id) ?? [])];
  }
}
