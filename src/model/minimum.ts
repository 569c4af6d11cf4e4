// Which waiting members make up a gang's minimum.
import type { GangSpec, RoleRule } from './gang.js';
import { quote } from './raw.js';
import { matches } from './selector.js';
import type { Pod } from './types.js';

type PartsRule = Extract<RoleRule, { type: 'parts' }>;

const IN_WHOLE_PARTS = ' in whole subgroups';

interface Part {
  /** How many more members it needs, after those that count and those picked. Below 0 it has some to spare. */
  short: number;
  readonly waiting: Pod[];
}

const isPossible = ({ short, waiting }: Part): boolean => waiting.length >= short;

/** The members picked so far, and how many more each role needs. */
class Choice {
  readonly pods = new Set<Pod>();
  /** Whether a pod was passed over because its part cannot be made whole. */
  passedOver = false;
  readonly #shortByRole = new Map<string | undefined, number>();
  readonly #partOf = new Map<Pod, Part>();

  constructor(roles: readonly RoleRule[], counted: readonly Pod[], parts: readonly Part[] = []) {
    for (const part of parts) for (const pod of part.waiting) this.#partOf.set(pod, part);
    for (const rule of roles) if (rule.type === 'role') this.#shortByRole.set(rule.name, rule.minimum);
    for (const pod of counted) this.#credit(pod);
  }

  shortOf(role: string | undefined): number {
    return this.#shortByRole.get(role) ?? 0;
  }

  /** Takes from the front until it has `total`, each pod with its part. With `forRoles`, only those whose role is short. */
  take(pods: readonly Pod[], total: number, forRoles: boolean): void {
    for (const pod of pods) {
      if (this.pods.size >= total) break;
      if (!this.#wants(pod, forRoles)) continue;
      const part = this.#partOf.get(pod);
      if (part && !isPossible(part)) {
        this.passedOver = true;
        continue;
      }
      this.#add(pod);
      if (part) this.complete(part);
    }
  }

  complete(part: Part): void {
    for (const forRoles of [true, false]) {
      for (const pod of part.waiting) {
        if (part.short <= 0) return;
        if (this.#wants(pod, forRoles)) this.#add(pod);
      }
    }
  }

  #wants(pod: Pod, forRoles: boolean): boolean {
    return !this.pods.has(pod) && (!forRoles || this.shortOf(pod.membership?.role) > 0);
  }

  #add(pod: Pod): void {
    this.pods.add(pod);
    this.#credit(pod);
    const part = this.#partOf.get(pod);
    if (part) part.short--;
  }

  #credit(pod: Pod): void {
    const role = pod.membership?.role;
    if (this.shortOf(role) > 0) this.#shortByRole.set(role, this.shortOf(role) - 1);
  }
}

/**
 * Those of `waiting` that, with the members that already count, just meet the minimum and every role rule, and split no part.
 * Earlier pods are preferred, and the order is kept. `lacking` is a phrase for a message.
 */
export function chooseMinimum(
  spec: GangSpec,
  counted: readonly Pod[],
  waiting: readonly Pod[],
): { chosen: Pod[] } | { lacking: string } {
  const short = Math.max(0, spec.minimum - counted.length);
  if (spec.roles.length === 0 && waiting.length >= short) return { chosen: waiting.slice(0, short) };

  // Parts go first, since the members that they bring may also serve a role.
  const partsByRule = splitIntoParts(spec.roles, counted, waiting);
  const parts = [...partsByRule.values()].flatMap((named) => [...named.values()]);
  const preferred = [...replacementsIn(partsByRule), ...waiting];
  const choice = new Choice(spec.roles, counted, parts);
  const lackingParts = takeParts(choice, partsByRule);
  choice.take(preferred, Infinity, true);
  const shortRole = spec.roles.find(({ type, name }) => type === 'role' && choice.shortOf(name) > 0);
  const lackingRole =
    shortRole &&
    `${shortRole.minimum - choice.shortOf(shortRole.name)} of the ${shortRole.minimum} members ` +
      `that its role ${quote(shortRole.name)} needs exist${choice.passedOver ? IN_WHOLE_PARTS : ''}`;

  const lackingRule = lackingRole ?? lackingParts;
  const exist = (count: number): string =>
    `${counted.length + count} of the ${spec.minimum} members that it needs exist`;
  if (waiting.length < short) {
    const lackingCount = exist(waiting.length);
    return { lacking: lackingRule && spec.roles.length > 1 ? `${lackingCount}, and ${lackingRule}` : lackingCount };
  }
  if (lackingRule) return { lacking: lackingRule };
  choice.take(preferred, short, false);
  if (choice.pods.size < short) return { lacking: exist(choice.pods.size) + IN_WHOLE_PARTS };
  return { chosen: waiting.filter((pod) => choice.pods.has(pod)) };
}

/** Of a gang whose minimum cannot be met yet, the waiting members that bring it nearer. */
export function chooseReplacements(spec: GangSpec, counted: readonly Pod[], waiting: readonly Pod[]): readonly Pod[] {
  if (spec.roles.some(({ type }) => type === 'parts')) return waiting;
  const choice = new Choice(spec.roles, counted);
  choice.take(waiting, Infinity, true);
  const absent = spec.roles.reduce((sum, { name }) => sum + choice.shortOf(name), 0);
  choice.take(waiting, spec.minimum - absent - counted.length, false);
  return waiting.filter((pod) => choice.pods.has(pod));
}

/** Whether any of these rules needs more members than its namesake did before. */
export function asksMore(rules: readonly RoleRule[], before: readonly RoleRule[]): boolean {
  const needed = (rule: RoleRule): number => rule.minimum * (rule.type === 'parts' ? rule.size : 1);
  const earlier = new Map(before.map((rule) => [`${rule.type} ${rule.name}`, needed(rule)]));
  return rules.some((rule) => needed(rule) > (earlier.get(`${rule.type} ${rule.name}`) ?? 0));
}

/** The subgroups that are not whole and have members waiting, with how many more each needs. */
export function openParts(
  spec: GangSpec,
  counted: readonly Pod[],
  waiting: readonly Pod[],
): { rule: PartsRule; short: number; waiting: readonly Pod[] }[] {
  return [...splitIntoParts(spec.roles, counted, waiting)].flatMap(([rule, parts]) =>
    [...parts.values()]
      .filter((part) => part.short > 0 && part.waiting.length > 0)
      .map((part) => ({ rule, short: part.short, waiting: part.waiting })),
  );
}

/** A pod belongs to the first rule that selects it. Each rule's parts are in the order of their first pods. */
function splitIntoParts(
  roles: readonly RoleRule[],
  counted: readonly Pod[],
  waiting: readonly Pod[],
): Map<PartsRule, Map<string, Part>> {
  const rules = roles.filter((rule) => rule.type === 'parts');
  const partsByRule = new Map(rules.map((rule) => [rule, new Map<string, Part>()]));
  if (rules.length === 0) return partsByRule;

  const partOf = ({ labels }: Pod): Part | undefined => {
    const rule = rules.find(({ selector, keys }) => matches(selector, labels) && keys.every((key) => labels.has(key)));
    if (!rule) return undefined;
    const parts = partsByRule.get(rule)!;
    const name = JSON.stringify(rule.keys.map((key) => labels.get(key)));
    if (!parts.has(name)) parts.set(name, { short: rule.size, waiting: [] });
    return parts.get(name);
  };
  for (const pod of waiting) partOf(pod)?.waiting.push(pod);
  for (const part of counted.map(partOf)) if (part) part.short--;
  return partsByRule;
}

/** The waiting members of parts that have lost some of theirs, but not all. */
function replacementsIn(partsByRule: Map<PartsRule, Map<string, Part>>): Pod[] {
  return [...partsByRule].flatMap(([{ size }, parts]) =>
    [...parts.values()].flatMap(({ short, waiting }) => (short < size ? waiting.slice(0, Math.max(0, short)) : [])),
  );
}

/** Completes the parts that are nearest to whole. Returns what is lacking, if anything. */
function takeParts(choice: Choice, partsByRule: Map<PartsRule, Map<string, Part>>): string | undefined {
  for (const [{ name, size, minimum }, parts] of partsByRule) {
    const shortOf = (part: Part): number => Math.max(0, part.short);
    const possible = [...parts.values()].filter(isPossible);
    if (possible.length < minimum) {
      return `${possible.length} of the ${minimum} subgroups of ${size} members that ${quote(name)} needs exist`;
    }
    for (const part of possible.sort((a, b) => shortOf(a) - shortOf(b)).slice(0, minimum)) choice.complete(part);
  }
  return undefined;
}
