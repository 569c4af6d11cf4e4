// Works out which of a unit's pods must, or would rather, share a domain.
import type { Cache } from '../../cache/cache.js';
import type { Gang } from '../../cache/gang.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { TopologyRequest } from '../../model/gang.js';
import type { Pod, PodTerm, Status } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';
import { type LevelPath, levelOfLabels, type Levels } from './levels.js';

const POD_SET = 'kueue.x-k8s.io/podset';

export interface DomainRequest {
  readonly ladder: LevelPath;
  readonly pods: ReadonlySet<Pod>;
  /** The node of each member that is placed already. */
  readonly anchors: readonly NodeInfo[];
  /** How many members wait, the surplus included. */
  readonly waiting: number;
  /** Set when no topology was asked for by a gang, so that the scores choose the domain, as for any pod. */
  readonly byScore: boolean;
}

interface Party {
  readonly request: TopologyRequest;
  readonly gang: Gang | undefined;
  readonly includes: (member: Pod) => boolean;
  readonly pods: Pod[];
}

export function mayGather({ gangs }: Cache, pods: readonly Pod[]): boolean {
  let last: string | undefined;
  for (const pod of pods) {
    if (pod.topology || (pods.length > 1 && pod.shape.podAffinity.near.length > 0)) return true;
    if (pod.membership?.gang === last) continue;
    last = pod.membership?.gang;
    if (gangs.of(pod)?.spec?.topology) return true;
  }
  return false;
}

export function refusalOf(cache: Cache, levels: Levels, pods: readonly Pod[]): Status | undefined {
  for (const { request } of partiesOf(cache, pods)) {
    const ladder = levels.ladderFor(request);
    if ('message' in ladder) return ladder;
  }
  return undefined;
}

/** The pods' requests, required ones first and then the largest. Undefined if a requirement cannot be evaluated. */
export function requestsOf(cache: Cache, levels: Levels, pods: readonly Pod[]): DomainRequest[] | undefined {
  const requests: DomainRequest[] = [];
  for (const { request, gang, includes, pods: own } of partiesOf(cache, pods)) {
    const ladder = levels.ladderFor(request);
    if ('message' in ladder) return undefined;
    if (ladder.levels.length === 0 || (!gang && !ladder.hard)) continue;
    const placed = gang?.members('assumed', 'bound', 'running').filter(includes) ?? [];
    requests.push({
      ladder,
      pods: new Set(own),
      anchors: placed.flatMap(({ uid }) => cache.ledger.podInfo(uid)?.nodeInfo ?? []),
      waiting: [...(gang?.waiting.values() ?? [])].filter(includes).length,
      byScore: !gang,
    });
  }
  return [...requests, ...byAffinity(cache, pods)].sort(
    (a, b) => Number(b.ladder.hard) - Number(a.ladder.hard) || b.pods.size - a.pods.size,
  );
}

/** Groups pods by topology request: one party for a gang's own request, and one for each pod set's. */
function partiesOf({ gangs }: Cache, pods: readonly Pod[]): Party[] {
  const parties = new Map<Gang | Pod, Party[]>();
  for (const pod of pods) {
    const gang = gangs.of(pod);
    const known = parties.get(gang ?? pod) ?? [];
    parties.set(gang ?? pod, known);
    const join = (request: TopologyRequest, includes: Party['includes']): void => {
      const party = known.find((one) => one.request === request && one.includes(pod));
      if (party) party.pods.push(pod);
      else known.push({ request, gang, includes, pods: [pod] });
    };
    if (gang?.spec?.topology) join(gang.spec.topology, () => true);
    if (pod.topology)
      join(
        pod.topology,
        ({ topology, labels }) => topology === pod.topology && labels.get(POD_SET) === pod.labels.get(POD_SET),
      );
  }
  return [...parties.values()].flat();
}

/** Members whose required affinity matches no placed pod must share a domain with the members that it matches. */
function byAffinity(cache: Cache, pods: readonly Pod[]): DomainRequest[] {
  if (pods.length === 1) return [];
  const keys = new Map<readonly PodTerm[], string>();
  const holdersByTerms = new MultiMap<string, Pod>();
  for (const pod of pods) {
    const { near } = pod.shape.podAffinity;
    if (near.length === 0 || !cache.profileOf(pod).filters.has('InterPodAffinity')) continue;
    if (!keys.has(near)) keys.set(near, near.map((term) => `${term.topologyKey} ${term.pods.key}`).join());
    holdersByTerms.file(keys.get(near)!, pod, 1);
  }

  return [...holdersByTerms.keys()].flatMap((key): DomainRequest[] => {
    const holders = holdersByTerms.get(key)!;
    const [first] = holders;
    const { near } = first!.shape.podAffinity;
    const queries = near.map((term) => term.pods);
    if (cache.podCounts.of(queries, true).length > 0) return [];
    const sought = pods.filter((pod) => queries.every((query) => cache.namespaces.selects(query, pod)));
    if (sought.length === 0) return [];
    // Pods that are only targets of affinity may land in different domains, so do not force them into one.
    const hard = sought.length === 1 || sought.every((pod) => holders.has(pod));
    const levels = [levelOfLabels([...new Set(near.map(({ topologyKey }) => topologyKey))])];
    const together = new Set([...sought, ...holders]);
    return [{ ladder: { levels, hard }, pods: together, anchors: [], waiting: 0, byScore: true }];
  });
}
