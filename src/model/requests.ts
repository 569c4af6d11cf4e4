// A pod's effective request, by kube-scheduler's formula.
import type { Features } from './features.js';
import { parseNanoList, roundUp } from './quantity.js';
import { type Complain, type Fields, fields, list } from './raw.js';
import type { Shape } from './types.js';

/** Billionths, by resource. */
type Amounts = Map<string, bigint>;

interface Container {
  readonly wanted: Amounts;
  /** From its status: what the kubelet has set aside for it, and what it runs with. They differ under a resize. */
  readonly allocated: Amounts | undefined;
  readonly applied: Amounts | undefined;
  /** Its status has `resources`, though perhaps with no requests in them. */
  readonly started: boolean;
  /** A plain init container, which ends before the next container starts. */
  readonly runsAlone: boolean;
}

const NOTHING: Amounts = new Map();
const SCORED_DEFAULTS: Amounts = parseNanoList({ cpu: '100m', memory: '200Mi' }, 'defaults');

export function parseRequests(
  spec: Fields,
  status: Fields,
  { podTotals }: Features,
  complain: Complain,
): Pick<Shape, 'requests' | 'scored'> {
  const containers = parseContainers(spec, status, complain);
  const infeasible = isResizeInfeasible(status);
  const allocated = parseStatusList(status.allocatedResources, complain);
  const applied = parseStatusList(fields(status.resources).requests, complain);
  const claimed = parseClaimed(status, complain);

  /** `defaults` stand in for the requests that a container omits. */
  const total = (defaults: Amounts): Amounts => {
    const sum = (asks: (one: Container) => Amounts): Amounts => add(peak(containers, asks, defaults), claimed);
    if (!podTotals) return sum((one) => largestSide(one, infeasible));
    const wanted = infeasible ? NOTHING : sum((one) => one.wanted);
    if (allocated && applied) return largest(wanted, allocated, applied);
    if (!infeasible && containers.every((one) => !one.allocated && !one.applied)) return wanted;
    const setAside = (one: Container): Amounts => one.allocated ?? (infeasible ? NOTHING : one.wanted);
    return largest(
      wanted,
      sum(setAside),
      sum((one) => one.applied ?? setAside(one)),
    );
  };

  const ofContainers = total(NOTHING);
  let ofPod = parsePodLevel(fields(spec.resources), ofContainers, complain);
  if (ofPod.size > 0 && status.resources != null) {
    // A resource that the pod level does not name still counts for what the containers ask.
    const asked = infeasible ? NOTHING : new Map([...ofContainers, ...ofPod]);
    ofPod = podLevelOnly(largest(asked, allocated ?? NOTHING, applied ?? NOTHING));
  }
  const overhead = parseNanoList(spec.overhead, 'spec.overhead', complain);
  const real = add(new Map([...ofContainers, ...ofPod]), overhead);
  const padded = add(total(SCORED_DEFAULTS), overhead);
  // With pod-level requests, a placed pod is padded only for a resource that it does not mention at all.
  const placed = ofPod.size > 0 ? new Map([...padded, ...real]) : padded;
  return {
    requests: new Map([...real].filter(([, nanos]) => nanos > 0n).map(([name, nanos]) => [name, roundUp(name, nanos)])),
    scored: { incoming: cpuAndMemory(padded), placed: cpuAndMemory(placed) },
  };
}

/** Whether the status has anything that `parseRequests` reads besides a resize condition. */
export function reportsResources(status: Fields): boolean {
  return (
    list(status.containerStatuses).length + list(status.initContainerStatuses).length > 0 ||
    (status.resources ?? status.allocatedResources ?? status.nodeAllocatableResourceClaimStatuses) != null
  );
}

/** Whether the kubelet has refused a resize, so that the spec's requests will never apply. */
export function isResizeInfeasible(status: Fields): boolean {
  return list(status.conditions).some(
    (one) => fields(one).type === 'PodResizePending' && fields(one).reason === 'Infeasible',
  );
}

/** In the order in which they start. */
function parseContainers(spec: Fields, status: Fields, complain: Complain): Container[] {
  const statuses = [...list(status.initContainerStatuses), ...list(status.containerStatuses)].map(fields);
  const statusByName = new Map(statuses.map((one) => [one.name, one]));

  const parse = (container: Fields, runsAlone: boolean): Container => {
    const { requests, limits } = fields(container.resources);
    const { allocatedResources, resources } = fields(statusByName.get(container.name));
    return {
      // The API server copies limits to missing requests, but a manifest read from a file has not been through it.
      wanted: parseNanoList({ ...fields(limits), ...fields(requests) }, "a container's resources", complain),
      allocated: parseStatusList(allocatedResources, complain),
      applied: parseStatusList(fields(resources).requests, complain),
      started: resources != null,
      runsAlone,
    };
  };
  return [
    ...list(spec.initContainers).map((one) => parse(fields(one), fields(one).restartPolicy !== 'Always')),
    ...list(spec.containers).map((one) => parse(fields(one), false)),
  ];
}

/** An empty list counts as absent, since the API server stores neither. */
function parseStatusList(written: unknown, complain: Complain): Amounts | undefined {
  const amounts = written == null ? NOTHING : parseNanoList(written, "the pod's status", complain);
  return amounts.size > 0 ? amounts : undefined;
}

/** What a container counts for up to Kubernetes 1.36. */
function largestSide({ wanted, allocated, applied, started }: Container, infeasible: boolean): Amounts {
  return started ? largest(infeasible ? NOTHING : wanted, allocated ?? NOTHING, applied ?? NOTHING) : wanted;
}

/** The cpu and memory that the pod has through device claims. 1.36 writes `resources`, and 1.37 the other two lists. */
function parseClaimed(status: Fields, complain: Complain): Amounts {
  const total: Amounts = new Map();
  const count = (written: unknown, times = 1): void => {
    for (const [name, amount] of parseNanoList(written, 'status.nodeAllocatableResourceClaimStatuses', complain))
      total.set(name, (total.get(name) ?? 0n) + amount * BigInt(times));
  };
  for (const { resources, mapping, overhead, containers } of list(status.nodeAllocatableResourceClaimStatuses).map(
    fields,
  )) {
    count(resources);
    for (const { name, quantity } of list(mapping).map(fields)) count({ [String(name)]: quantity });
    for (const { name, perPod, perContainer } of list(overhead).map(fields)) {
      count({ [String(name)]: perPod ?? 0 });
      count({ [String(name)]: perContainer ?? 0 }, list(containers).length);
    }
  }
  return total;
}

function parsePodLevel({ requests, limits }: Fields, ofContainers: Amounts, complain: Complain): Amounts {
  const standIns = [...parseNanoList(limits, 'spec.resources.limits', complain)].filter(
    ([name]) => !ofContainers.has(name),
  );
  return podLevelOnly([...standIns, ...parseNanoList(requests, 'spec.resources.requests', complain)]);
}

function podLevelOnly(amounts: Iterable<[string, bigint]>): Amounts {
  return new Map([...amounts].filter(([name]) => name === 'cpu' || name === 'memory' || name.startsWith('hugepages-')));
}

/** The most that the containers ask for at any one time. */
function peak(containers: readonly Container[], asksOf: (one: Container) => Amounts, defaults: Amounts): Amounts {
  const running: Amounts = new Map();
  const most: Amounts = new Map();
  for (const container of containers) {
    const asks = defaults.size > 0 ? new Map([...defaults, ...asksOf(container)]) : asksOf(container);
    if (container.runsAlone) raise(most, add(new Map(running), asks));
    else add(running, asks);
  }
  return raise(running, most);
}

function largest(...all: Amounts[]): Amounts {
  return all.reduce(raise, new Map());
}

function add(total: Amounts, more: Amounts): Amounts {
  for (const [name, amount] of more) total.set(name, (total.get(name) ?? 0n) + amount);
  return total;
}

function raise(most: Amounts, other: Amounts): Amounts {
  for (const [name, amount] of other) if (amount > (most.get(name) ?? -1n)) most.set(name, amount);
  return most;
}

function cpuAndMemory(amounts: Amounts): { cpu: bigint; memory: bigint } {
  return { cpu: roundUp('cpu', amounts.get('cpu') ?? 0n), memory: roundUp('memory', amounts.get('memory') ?? 0n) };
}
