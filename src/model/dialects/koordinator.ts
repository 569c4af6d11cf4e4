// Koordinator's annotations and PodGroup, and the lightweight labels that it also reads.
// `mode` and `total-number` are not read: the first says when to release held nodes, and no waiting pod holds one.
import { parseDuration } from '../duration.js';
import type { GangId, GangSpec, TopologyRequest } from '../gang.js';
import { LARGEST_GANG, LARGEST_LINK_SET } from '../limits.js';
import { parseResources } from '../quantity.js';
import { type Complain, type Fields, NONE, compact, fields, isFields, list, quote, text } from '../raw.js';
import {
  type Dialect,
  type GroupParser,
  type PodSource,
  type Settings,
  declaredSpec,
  gangId,
  groupMember,
  isName,
  parseCount,
  parseJson,
  parseTimeoutSeconds,
} from './dialect.js';
import { koordinatorQuotaId } from './koordinator-quota.js';

const GROUP_LABEL = 'pod-group.scheduling.sigs.k8s.io';
const NAME_LABEL = 'pod-group.scheduling.sigs.k8s.io/name';
const MINIMUM_LABEL = 'pod-group.scheduling.sigs.k8s.io/min-available';
const OLD_MATCH_POLICY = 'pod-group.scheduling.sigs.k8s.io/match-policy';
const NAME = 'gang.scheduling.koordinator.sh/name';
const MINIMUM = 'gang.scheduling.koordinator.sh/min-available';
const WAITING_TIME = 'gang.scheduling.koordinator.sh/waiting-time';
const LINKS = 'gang.scheduling.koordinator.sh/groups';
const MATCH_POLICY = 'gang.scheduling.koordinator.sh/match-policy';
const TOPOLOGY = 'gang.scheduling.koordinator.sh/network-topology-spec';
const INDEX = 'gang.scheduling.koordinator.sh/network-topology-index';

export const koordinator: Dialect = {
  membership(pod) {
    const group = pod.labels.get(GROUP_LABEL);
    if (group) return groupMember('koordinator', 'koordinatorGroup', pod, group, undefined, rankOf(pod));
    const name = pod.labels.get(NAME_LABEL) || text(pod.annotations[NAME]);
    if (!name) return undefined;
    const gang = gangId('koordinator', pod.namespace, name);
    const declared = parseDeclared(gang, pod);
    return {
      gang,
      name,
      groupKind: 'koordinatorGroup',
      declared,
      needsGroup: false,
      role: undefined,
      rank: rankOf(pod),
    };
  },
  queue({ labels }) {
    const name = labels.get('quota.scheduling.koordinator.sh/name');
    return name ? koordinatorQuotaId(name) : undefined;
  },
  forbidsEviction: ({ labels }) =>
    labels.get('quota.scheduling.koordinator.sh/preemptible') === 'false' ||
    labels.get('scheduling.koordinator.sh/disable-preemptible') === 'true',
};

export const parseKoordinatorGroup: GroupParser = ({ gang, spec, annotations }, complain) => ({
  minimum: parseCount('spec.minMember', spec.minMember ?? 0, complain),
  // Koordinator ignores this, but scheduler-plugins up to 0.24 has the same PodGroup and reads it.
  minResources: parseResources(spec.minResources, 'spec.minResources', complain),
  timeoutMs: parseTimeoutSeconds(spec.scheduleTimeoutSeconds),
  ...parseShared(gang, annotations, complain),
});

/** Low indexes come first, and pods with none come last. */
function rankOf({ annotations }: PodSource): number {
  const index = text(annotations[INDEX]);
  return index !== undefined && /^\d{1,6}$/.test(index) ? LARGEST_GANG - Number(index) : 0;
}

function parseDeclared(gang: GangId, { labels, annotations }: PodSource): GangSpec | undefined {
  const labelled = text(labels.get(MINIMUM_LABEL));
  const minimum = labelled ?? text(annotations[MINIMUM]);
  if (minimum === undefined) return undefined;
  const written = [WAITING_TIME, LINKS, MATCH_POLICY, OLD_MATCH_POLICY, TOPOLOGY].map((key) => annotations[key] ?? '');
  // Only links depend on which gang this is, so that gangs without them share a spec.
  written.push(labelled ? MINIMUM_LABEL : 'koordinator', minimum, annotations[LINKS] ? gang : '');
  return declaredSpec(written, (complain) => ({
    minimum: parseCount(labelled ? MINIMUM_LABEL : MINIMUM, minimum, complain),
    timeoutMs: parseWaitingTime(text(annotations[WAITING_TIME]) ?? '0'),
    ...parseShared(gang, annotations, complain),
  }));
}

/** The annotations that a pod and a PodGroup may both carry. */
function parseShared(gang: GangId, annotations: Fields, complain: Complain): Settings {
  const policy = text(annotations[MATCH_POLICY]) ?? text(annotations[OLD_MATCH_POLICY]);
  const links = text(annotations[LINKS]);
  const topology = text(annotations[TOPOLOGY]);
  return {
    countsRunning: policy !== 'only-waiting',
    repairsInPart: policy !== 'waiting-and-running',
    links: links ? parseLinks(gang, links, complain) : NONE,
    topology: topology ? parseTopology(topology, complain) : undefined,
  };
}

/** A Go duration, in milliseconds. As in Koordinator, one that is malformed or not positive asks for the default. */
function parseWaitingTime(written: string): number {
  return written.length <= 64 ? Math.ceil(parseDuration(written.replace(/^\+/, '')) ?? 0) : 0;
}

function parseLinks(gang: GangId, written: string, complain: Complain): readonly GangId[] {
  const entries = parseJson(LINKS, written, complain) ?? [];
  if (!Array.isArray(entries) || !entries.every(isLink)) {
    complain(`${LINKS} is ${quote(written)}, but must be a list of "namespace/name"`);
    return NONE;
  }
  if (entries.length > LARGEST_LINK_SET) {
    complain(`${LINKS} names ${entries.length} gangs, and the limit is ${LARGEST_LINK_SET}`);
    return NONE;
  }
  const links = new Set(entries.map((entry) => `koordinator/${entry}`));
  links.delete(gang);
  return compact([...links].sort());
}

function isLink(entry: unknown): entry is string {
  return typeof entry === 'string' && /^[a-z\d-]{1,63}\/./.test(entry) && isName(entry.slice(entry.indexOf('/') + 1));
}

function parseTopology(written: string, complain: Complain): TopologyRequest | undefined {
  const parsed = parseJson(TOPOLOGY, written, complain);
  const gathers = fields(parsed).gatherStrategy ?? [];
  const rules = list(gathers).map(fields);
  const layersOf = (strategy: string): string[] =>
    rules.filter((rule) => rule.strategy === strategy).flatMap((rule) => text(rule.layer) ?? []);
  const required = layersOf('MustGather');
  const preferred = layersOf('PreferGather');
  if (rules.some((rule) => Number(text(rule.podCountMultiple)) > 1)) {
    complain(`${TOPOLOGY} is ${quote(written)}, but podCountMultiple is not supported`);
  }
  if (!isFields(parsed) || !Array.isArray(gathers) || required.length + preferred.length < rules.length) {
    complain(`${TOPOLOGY} is ${quote(written)}, but each gatherStrategy needs a layer, and MustGather or PreferGather`);
  }
  return rules.length > 0 ? { source: 'koordinator', topologyName: 'default', required, preferred } : undefined;
}
