// Which waiting members make up a gang's minimum.
import type { GangSpec, RoleRule } from './gang.js';
import { quote } from './raw.js';
import { matches } from './selector.js';
import type { Pod } from './types.js';

type PartsRule = Extract<RoleRule, { type: 'parts' }>;

interface Part {
  counted: number;
  readonly waiting: Pod[];
}

/** The members picked so far, and how many more each role needs. */
class Choice {
  readonly pods = new Set<Pod>();
  readonly #shortByRole = new Map<string | undefined, number>();

  constructor(roles: readonly RoleRule[], counted: readonly Pod[]) {
    for (const rule of roles) if (rule.type === 'role') this.#shortByRole.set(rule.name, rule.minimum);
    for (const pod of counted) this.#credit(pod);
  }

  shortOf(role: string | undefined): number {
    return this.#shortByRole.get(role) ?? 0;
  }

  /** Takes up to `most` pods from the front. With `forRoles`, only those whose role is short. Returns how many. */
  take(pods: readonly Pod[], most: number, forRoles: boolean): number {
    let taken = 0;
    for (const pod of pods) {
      if (taken >= most) break;
      if (this.pods.has(pod) || (forRoles && this.shortOf(pod.membership?.role) === 0)) continue;
      this.pods.add(pod);
      this.#credit(pod);
      taken++;
    }
    return taken;
  }

  #credit(pod: Pod): void {
    const role = pod.membership?.role;
    if (this.shortOf(role) > 0) this.#shortByRole.set(role, this.shortOf(role) - 1);
  }
}

/**
 * The fewest of `waiting` that, with the members that already count, meet the minimum and every role rule.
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
  const choice = new Choice(spec.roles, counted);
  const lackingParts = takeParts(choice, splitIntoParts(spec.roles, counted, waiting));
  choice.take(waiting, Infinity, true);
  const shortRole = spec.roles.find(({ type, name }) => type === 'role' && choice.shortOf(name) > 0);
  const lackingRole =
    shortRole &&
    `${shortRole.minimum - choice.shortOf(shortRole.name)} of the ${shortRole.minimum} members ` +
      `that its role ${quote(shortRole.name)} needs exist`;

  const lackingRule = lackingRole ?? lackingParts;
  if (waiting.length < short) {
    const lackingCount = `${counted.length + waiting.length} of the ${spec.minimum} members that it needs exist`;
    return { lacking: lackingRule && spec.roles.length > 1 ? `${lackingCount}, and ${lackingRule}` : lackingCount };
  }
  if (lackingRule) return { lacking: lackingRule };
  choice.take(waiting, short - choice.pods.size, false);
  return { chosen: waiting.filter((pod) => choice.pods.has(pod)) };
}

/** Of a gang whose minimum cannot be met yet, the waiting members that bring it nearer. */
export function chooseReplacements(spec: GangSpec, counted: readonly Pod[], waiting: readonly Pod[]): readonly Pod[] {
  if (spec.roles.some(({ type }) => type === 'parts')) return waiting;
  const choice = new Choice(spec.roles, counted);
  choice.take(waiting, Infinity, true);
  const absent = spec.roles.reduce((sum, { name }) => sum + choice.shortOf(name), 0);
  choice.take(waiting, spec.minimum - absent - counted.length - choice.pods.size, false);
  return waiting.filter((pod) => choice.pods.has(pod));
}

/** The subgroups that are not whole and have members waiting, with how many more each needs. */
export function openParts(
  spec: GangSpec,
  counted: readonly Pod[],
  waiting: readonly Pod[],
): { rule: PartsRule; short: number; waiting: readonly Pod[] }[] {
  return [...splitIntoParts(spec.roles, counted, waiting)].flatMap(([rule, parts]) =>
    [...parts.values()]
      .filter((part) => part.counted < rule.size && part.waiting.length > 0)
      .map((part) => ({ rule, short: rule.size - part.counted, waiting: part.waiting })),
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
    if (!parts.has(name)) parts.set(name, { counted: 0, waiting: [] });
    return parts.get(name);
  };
  for (const pod of waiting) partOf(pod)?.waiting.push(pod);
  for (const part of counted.map(partOf)) if (part) part.counted++;
  return partsByRule;
}

/** Completes the parts that are nearest to whole. Returns what is lacking, if anything. */
function takeParts(choice: Choice, partsByRule: Map<PartsRule, Map<string, Part>>): string | undefined {
  for (const [{ name, size, minimum }, parts] of partsByRule) {
    const shortOf = (part: Part): number => Math.max(0, size - part.counted);
    const possible = [...parts.values()].filter((part) => part.waiting.length >= shortOf(part));
    if (possible.length < minimum) {
      return `${possible.length} of the ${minimum} subgroups of ${size} members that ${quote(name)} needs exist`;
    }
    for (const part of possible.sort((a, b) => shortOf(a) - shortOf(b)).slice(0, minimum)) {
      const taken = choice.take(part.waiting, shortOf(part), true);
      choice.take(part.waiting, shortOf(part) - taken, false);
    }
  }
  return undefined;
}
