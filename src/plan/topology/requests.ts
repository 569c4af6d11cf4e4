// Works out which of a unit's pods must, or would rather, share a domain.
import type { Cache } from '../../cache/cache.js';
import type { Gang } from '../../cache/gang.js';
import type { Gangs } from '../../cache/gangs.js';
import { linkedWith } from '../../cache/links.js';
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
  /** Empty for a lone pod. */
  readonly gangs: readonly Gang[];
  readonly includes: (member: Pod) => boolean;
  readonly pods: Pod[];
}

export function mayGather({ gangs }: Cache, pods: readonly Pod[]): boolean {
  let last: string | undefined;
  for (const pod of pods) {
    if (pod.topology || (pods.length > 1 && pod.shape.podAffinity.near.length > 0)) return true;
    if (pod.membership?.gang === last) continue;
    last = pod.membership?.gang;
    const gang = gangs.of(pod);
    if (gang && sharedRequestOf(gangs, gang)) return true;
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
  for (const { request, gangs, includes, pods: own } of partiesOf(cache, pods)) {
    const ladder = levels.ladderFor(request);
    if ('message' in ladder) return undefined;
    if (ladder.levels.length === 0 || (gangs.length === 0 && !ladder.hard)) continue;
    const placed = gangs.flatMap((gang) => gang.members('assumed', 'bound', 'running')).filter(includes);
    requests.push({
      ladder,
      pods: new Set(own),
      anchors: placed.flatMap(({ uid }) => cache.ledger.podInfo(uid)?.nodeInfo ?? []),
      waiting: gangs.flatMap((gang) => [...gang.waiting.values()]).filter(includes).length,
      byScore: gangs.length === 0,
    });
  }
  return [...requests, ...byAffinity(cache, pods)].sort(
    (a, b) => Number(b.ladder.hard) - Number(a.ladder.hard) || b.pods.size - a.pods.size,
  );
}

/** A gang's own request. One of Koordinator's covers every gang that is linked with it, whichever of them makes it. */
function sharedRequestOf(gangs: Gangs, gang: Gang): Pick<Party, 'request' | 'gangs'> | undefined {
  const linked = gang.spec?.links.length ? (linkedWith(gangs, gang, () => true) ?? [gang]) : [gang];
  const requests = linked.flatMap(({ spec }) => spec?.topology ?? []);
  if (requests.length <= 1) return requests[0] && { request: requests[0], gangs: linked };
  const levels = (kind: 'required' | 'preferred'): (string | number)[] => [
    ...new Set(requests.flatMap((one) => one[kind])),
  ];
  return { request: { ...requests[0]!, required: levels('required'), preferred: levels('preferred') }, gangs: linked };
}

/** Groups pods by topology request: one party for a gang's own request, and one for each pod set's. */
function partiesOf({ gangs }: Cache, pods: readonly Pod[]): Party[] {
  const ofGangs = new Map<Gang, Party | undefined>();
  const ofPodSets = new MultiMap<Gang | Pod, Party>();
  const parties: Party[] = [];
  for (const pod of pods) {
    const gang = gangs.of(pod);
    if (gang && !ofGangs.has(gang)) {
      const shared = sharedRequestOf(gangs, gang);
      const party = shared && { ...shared, includes: () => true, pods: [] };
      if (party) parties.push(party);
      for (const one of party?.gangs ?? [gang]) ofGangs.set(one, party);
    }
    if (gang) ofGangs.get(gang)?.pods.push(pod);
    if (!pod.topology) continue;
    const known = [...(ofPodSets.get(gang ?? pod) ?? [])].find(({ includes }) => includes(pod));
    if (known) known.pods.push(pod);
    else {
      const includes = ({ topology, labels }: Pod): boolean =>
        topology === pod.topology && labels.get(POD_SET) === pod.labels.get(POD_SET);
      parties.push({ request: pod.topology, gangs: gang ? [gang] : [], includes, pods: [pod] });
      ofPodSets.file(gang ?? pod, parties.at(-1)!, 1);
    }
  }
  return parties;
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
