// What a dialect of gang provides, and the pieces that they all build it from.
import type { GangId, GangSpec, Membership, QueueId, RoleRule, TopologyRequest } from '../gang.js';
import { InternTable, JsonMemo, keyOf } from '../intern.js';
import type { GroupKind } from '../kinds.js';
import { LARGEST_GANG, LARGEST_ROLE_LIST, LONGEST_ANNOTATION, LONGEST_NAME } from '../limits.js';
import { NO_RESOURCES } from '../quantity.js';
import { type Complain, type Fields, NONE, quote, text, withProblem } from '../raw.js';
import type { Labels } from '../types.js';

interface Source {
  readonly labels: Labels;
  readonly annotations: Fields;
  readonly spec: Fields;
}

export interface PodSource extends Source {
  readonly namespace: string;
}

export interface GroupSource extends Source {
  readonly gang: GangId;
  readonly status: Fields;
}

/** Each of these runs for every pod, so it must return at once for a pod without the dialect's marks. */
export interface Dialect {
  membership(pod: PodSource): Membership | undefined;
  queue?(pod: PodSource): QueueId | undefined;
  topology?(pod: PodSource): TopologyRequest | undefined;
  forbidsEviction?(pod: PodSource): boolean;
  /** A hard constraint that tutti cannot evaluate. */
  unsupported?(pod: PodSource): string | undefined;
}

export type Settings = Partial<Omit<GangSpec, 'problem'>>;
export type GroupParser = (group: GroupSource, complain: Complain) => Settings;

const DEFAULT_TIMEOUT_MS = 60_000;
/** A timer set for longer than this would fire at once. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export function gangId(family: string, namespace: string, name: string): GangId {
  return `${family}/${namespace}/${name}`;
}

/** Whether a name from an annotation is safe to use in keys, messages and logs. */
export function isName(name: string): boolean {
  return name.length <= LONGEST_NAME && !/[\p{Cc}\p{Zl}\p{Zp}]/u.test(name);
}

export function badName(what: string, name: string): string {
  return `the ${what} name ${quote(name)} must be one line of at most ${LONGEST_NAME} characters`;
}

export function badQueueName(queue: QueueId): string | undefined {
  const name = queue.slice(queue.indexOf('/') + 1);
  return isName(name) ? undefined : badName('queue', name);
}

/** A member of a gang that only a group object declares. */
export function groupMember(
  family: string,
  groupKind: GroupKind,
  { namespace }: PodSource,
  name: string,
  role?: string,
  rank = 0,
): Membership {
  return { gang: gangId(family, namespace, name), name, groupKind, declared: undefined, needsGroup: true, role, rank };
}

/** Fills in the defaults, and applies the limits that all dialects share. */
export function gangSpec(parse: (complain: Complain) => Settings): GangSpec {
  return withProblem((complain) => {
    const settings = parse(complain);
    const roles = settings.roles?.length ? settings.roles : NONE;
    const minimum = Math.max(settings.minimum ?? 0, membersNeeded(roles));
    if (minimum > LARGEST_GANG) complain(`its roles need ${minimum} members, and the limit is ${LARGEST_GANG}`);
    const queueProblem = settings.queue && badQueueName(settings.queue);
    if (queueProblem) complain(queueProblem);
    const timeoutMs = Math.min(settings.timeoutMs ?? 0, LONGEST_TIMEOUT_MS);
    return {
      minimum: Math.min(minimum, LARGEST_GANG),
      roles,
      links: settings.links ?? NONE,
      countsRunning: settings.countsRunning ?? true,
      repairsInPart: settings.repairsInPart ?? true,
      exactSize: settings.exactSize ?? false,
      timeoutMs: timeoutMs > 0 ? timeoutMs : DEFAULT_TIMEOUT_MS,
      timeLimitMs: settings.timeLimitMs,
      minResources: settings.minResources ?? NO_RESOURCES,
      laterMembers: settings.laterMembers ?? NONE,
      queue: queueProblem ? undefined : settings.queue,
      priorityClassName: settings.priorityClassName,
      priority: settings.priority,
      evictsWhole: settings.evictsWhole ?? false,
      asksForNodes: settings.asksForNodes ?? true,
      claims: settings.claims ?? NONE,
      preemptible: settings.preemptible,
      topology: settings.topology,
    };
  });
}

/** The least that the rules need between them. One pod can serve a role and a part, but not two of either. */
export function membersNeeded(rules: readonly RoleRule[]): number {
  let forRoles = 0;
  let forParts = 0;
  for (const rule of rules) {
    if (rule.type === 'role') forRoles += rule.minimum;
    else forParts += rule.minimum * rule.size;
  }
  return Math.max(forRoles, forParts);
}

const declarations = new InternTable<GangSpec>();
const recentlyDeclared = new JsonMemo<GangSpec>();

/** A spec that pods declare, parsed once for all of them. `written` must hold all that `parse` reads. */
export function declaredSpec(written: readonly unknown[], parse: (complain: Complain) => Settings): GangSpec {
  return recentlyDeclared.get(written, () => {
    const spec = gangSpec(parse);
    const key = keyOf(spec);
    return declarations.get(key) ?? declarations.add(key, spec);
  });
}

/** A number of members, as a number or in decimal. */
export function parseCount(key: string, value: unknown, complain: Complain, least = 0): number {
  const digits = text(value) ?? '';
  const count = /^\+?\d+$/.test(digits) ? Number(digits) : -1;
  if (count < least) complain(`${key} is ${quote(value)}, but must be a whole number of ${least} or more`);
  else if (count > LARGEST_GANG) complain(`${key} is ${quote(value)}, and the limit is ${LARGEST_GANG}`);
  else return count;
  return 1;
}

export function parseTimeoutSeconds(value: unknown): number {
  return 1000 * (Number(text(value)) || 0);
}

/** Undefined, after a complaint, if the annotation is not JSON or is too long. */
export function parseJson(key: string, written: string, complain: Complain): unknown {
  if (written.length > LONGEST_ANNOTATION) {
    complain(`${key} has ${written.length} characters, and the limit is ${LONGEST_ANNOTATION}`);
    return undefined;
  }
  try {
    return JSON.parse(written);
  } catch {
    complain(`${key} is ${quote(written)}, which is not valid JSON`);
    return undefined;
  }
}

export function limitRoles<T>(key: string, entries: readonly T[], complain: Complain): readonly T[] {
  if (entries.length <= LARGEST_ROLE_LIST) return entries;
  complain(`${key} has ${entries.length} entries, and the limit is ${LARGEST_ROLE_LIST}`);
  return NONE;
}

/** Reads a list of `{name, minMember}`. */
export function parseRoles(key: string, entries: readonly Fields[], complain: Complain): RoleRule[] {
  const names = new Set<string>();
  return limitRoles(key, entries, complain).map((entry) => {
    const name = text(entry.name) ?? '';
    if (name === '') complain(`${key} has an entry with no name: ${quote(entry)}`);
    if (names.has(name)) complain(`${key} names ${quote(name)} twice`);
    names.add(name);
    const minimum = parseCount(`the minimum of ${quote(name)} in ${key}`, entry.minMember, complain);
    return { type: 'role', name, minimum };
  });
}

/** The annotation, or else the label. */
export function mark({ annotations, labels }: Source, key: string): string | undefined {
  return text(annotations[key]) ?? text(labels.get(key));
}
