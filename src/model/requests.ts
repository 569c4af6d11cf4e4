// A pod's effective request, by kube-scheduler's formula.
import { parseNanoList, roundUp } from './quantity.js';
import { type Complain, type Fields, fields, list } from './raw.js';
import type { Shape } from './types.js';

/** Billionths, by resource. */
type Amounts = Map<string, bigint>;

interface Container {
  readonly asks: Amounts;
  /** A plain init container, which ends before the next container starts. */
  readonly runsAlone: boolean;
}

const SCORED_DEFAULTS: Amounts = parseNanoList({ cpu: '100m', memory: '200Mi' }, 'defaults');

export function parseRequests(spec: Fields, status: Fields, complain: Complain): Pick<Shape, 'requests' | 'scored'> {
  const containers = parseContainers(spec, status, complain);
  const overhead = parseNanoList(spec.overhead, 'spec.overhead', complain);
  const ofContainers = peak(containers);
  const ofPod = parsePodLevel(fields(spec.resources), ofContainers, complain);
  const real = add(new Map([...ofContainers, ...ofPod]), overhead);
  const padded = add(
    peak(containers.map(({ asks, runsAlone }) => ({ asks: new Map([...SCORED_DEFAULTS, ...asks]), runsAlone }))),
    overhead,
  );
  // With pod-level requests, a placed pod is padded only for a resource that it does not mention at all.
  const placed = ofPod.size > 0 ? new Map([...padded, ...real]) : padded;
  return {
    requests: new Map([...real].filter(([, nanos]) => nanos > 0n).map(([name, nanos]) => [name, roundUp(name, nanos)])),
    scored: { incoming: cpuAndMemory(padded), placed: cpuAndMemory(placed) },
  };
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
  const infeasible = isResizeInfeasible(status);

  const parse = (container: Fields, runsAlone: boolean): Container => {
    const { requests, limits } = fields(container.resources);
    // The API server copies limits to missing requests, but a manifest read from a file has not been through it.
    const wanted = { ...fields(limits), ...fields(requests) };
    const asks = parseNanoList(wanted, "a container's resources", complain);
    const actual = statusByName.get(container.name);
    if (runsAlone || actual?.resources == null) return { asks, runsAlone };
    const held = raise(
      parseNanoList(fields(actual.resources).requests, "a container's status", complain),
      parseNanoList(actual.allocatedResources, "a container's status", complain),
    );
    return { asks: infeasible ? held : raise(asks, held), runsAlone };
  };
  return [
    ...list(spec.initContainers).map((one) => parse(fields(one), fields(one).restartPolicy !== 'Always')),
    ...list(spec.containers).map((one) => parse(fields(one), false)),
  ];
}

function parsePodLevel({ requests, limits }: Fields, ofContainers: Amounts, complain: Complain): Amounts {
  const standIns = [...parseNanoList(limits, 'spec.resources.limits', complain)].filter(
    ([name]) => !ofContainers.has(name),
  );
  const named = [...standIns, ...parseNanoList(requests, 'spec.resources.requests', complain)];
  return new Map(named.filter(([name]) => name === 'cpu' || name === 'memory' || name.startsWith('hugepages-')));
}

/** The most that the containers ask for at any one time. */
function peak(containers: readonly Container[]): Amounts {
  const running: Amounts = new Map();
  const most: Amounts = new Map();
  for (const { asks, runsAlone } of containers) {
    if (runsAlone) raise(most, add(new Map(running), asks));
    else add(running, asks);
  }
  return raise(running, most);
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
