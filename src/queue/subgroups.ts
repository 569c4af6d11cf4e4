import type { Cache } from '../cache/cache.js';
import { type Gang, olderFirst } from '../cache/gang.js';
import { describeGang } from '../model/group.js';
import { openParts } from '../model/minimum.js';
import { quote } from '../model/raw.js';
import type { Pod, Status } from '../model/types.js';
import type { Unit } from '../model/unit.js';
import { waitForGang } from './need.js';

/** The members that a pod starts with, itself included, or why it cannot. */
type Company = readonly Pod[] | Status;

/** A subgroup beyond a gang's minimum is surplus, but it too starts whole or not at all. */
export class Subgroups {
  readonly #cache: Cache;
  /** By UID, for the waiting members of subgroups that are not whole. */
  readonly #companies = new WeakMap<Gang, ReadonlyMap<string, Company>>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  /** Returns the UIDs of the pods whose units must be made again. */
  update(gang: Gang, hasMinimum: boolean): string[] {
    const before = this.#companies.get(gang);
    const split = hasMinimum && gang.waiting.size > 0 && gang.spec?.roles.some(({ type }) => type === 'parts');
    const after = split ? companiesIn(gang) : undefined;
    if (after) this.#companies.set(gang, after);
    else this.#companies.delete(gang);
    return [...(before?.keys() ?? []), ...(after?.keys() ?? [])];
  }

  /** Given a surplus member's own unit. Undefined if it goes in that of an older member. */
  unitFor(gang: Gang, alone: Unit): Unit | undefined {
    const company = this.#companies.get(gang)?.get(alone.key);
    if (!company) return alone;
    if ('reason' in company) return { ...alone, members: [], blocked: company };
    if (company[0]!.uid !== alone.key) return undefined;
    const priority = company.reduce((lowest, pod) => Math.min(lowest, this.#cache.priorityOf(pod)), Infinity);
    return { ...alone, members: company, pods: company, priority, runMs: this.#cache.timeLimits.sureRunMs(company) };
  }
}

function companiesIn(gang: Gang): Map<string, Company> {
  const companies = new Map<string, Company>();
  const counted = gang.members('assumed', 'bound', 'running', 'succeeded');
  for (const { rule, short, waiting } of openParts(gang.spec!, counted, [...gang.waiting.values()].sort(olderFirst))) {
    const subject = `its subgroup of ${quote(rule.name)} in gang ${describeGang(gang.id)}`;
    const first = waiting.length < short ? [] : waiting.slice(0, short);
    const exist = rule.size - short + waiting.length;
    const wait = waitForGang(
      first.length > 0
        ? `${subject} has not started`
        : `${subject} has too few members: ${exist} of the ${rule.size} that it needs exist`,
    );
    waiting.forEach(({ uid }, index) => companies.set(uid, index < first.length ? first : wait));
  }
  return companies;
}
