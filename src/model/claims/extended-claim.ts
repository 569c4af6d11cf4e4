import { createHash } from 'node:crypto';
import type { ApiObject } from '../kinds.js';
import { inUnits, parseResources } from '../quantity.js';
import { fields, type Fields, list } from '../raw.js';
import type { Pod, PodDeviceClaim } from '../types.js';
import { DEVICE_FINALIZER, type DeviceClaim, EXTENDED_MARK, parseDeviceClaim } from './device-claim.js';

// The claim that a scheduler makes for a pod whose extended resources a DeviceClass serves.

/** Stands among a pod's claims for the one that it would need on such a node. */
export const EXTENDED_ENTRY: PodDeviceClaim = { name: '', claimName: undefined, template: undefined };

/** What the claim is planned under, before it exists. */
export const plannedUid = (podUid: string): string => `${podUid} extended`;

/** As it is planned: one request for each resource, under that resource's name. */
export function plannedClaim(
  pod: Pod,
  classes: readonly (readonly [resource: string, className: string])[],
): DeviceClaim {
  const requests = classes.map(([name, deviceClassName]) => ({
    name,
    exactly: { deviceClassName, count: Math.ceil(inUnits(name, pod.shape.requests.get(name)!)) },
  }));
  // The name is the same at each try, so that a create whose reply was lost is not made twice.
  const suffix = createHash('sha256').update(pod.uid).digest('hex').slice(0, 5);
  const metadata = { namespace: pod.namespace, name: prefixOf(pod) + suffix, uid: plannedUid(pod.uid) };
  return { ...parseDeviceClaim({ metadata, spec: { devices: { requests } } }), servesPod: pod.uid };
}

const prefixOf = ({ name }: Pod): string => `${name.slice(0, 228).replace(/\.$/, '')}-extended-resources-`;

interface Use {
  readonly containerName: unknown;
  readonly request: string;
  /** The range of the resource's devices that the container has. */
  readonly from: number;
  readonly to: number;
  readonly runsAlone: boolean;
}

/** A plain init container ends before the later containers start, so it borrows their devices. */
function usesOf(spec: Fields, resource: string): Use[] {
  const inits = list(spec.initContainers);
  let next = 0;
  return [...inits, ...list(spec.containers)].map(fields).flatMap(({ name, resources, restartPolicy }, index) => {
    const asked = parseResources({ ...fields(fields(resources).limits), ...fields(fields(resources).requests) });
    const count = Math.ceil(inUnits(resource, asked.get(resource) ?? 0n));
    if (count === 0) return [];
    const runsAlone = index < inits.length && restartPolicy !== 'Always';
    const request = `container-${index}-request-${[...asked.keys()].sort().indexOf(resource)}`;
    const from = next;
    if (!runsAlone) next += count;
    return { containerName: name, request, from, to: from + count, runsAlone };
  });
}

export interface ExtendedClaim {
  readonly object: ApiObject;
  readonly allocation: Fields;
  /** For the pod's `extendedResourceClaimStatus`, through which the kubelet finds each container's devices. */
  readonly status: Fields;
}

/** Divides a planned claim and its allocation between the containers in the pod's `spec`. */
export function spellOut(pod: Pod, spec: Fields, planned: DeviceClaim, allocation: Fields): ExtendedClaim {
  const requests: Fields[] = [];
  const requestMappings: Fields[] = [];
  /** For each resource, the request that each of its devices belongs to. */
  const owners = new Map<unknown, string[]>();
  for (const { name: resourceName, className, count } of planned.spec.requests.flat()) {
    const uses = usesOf(spec, resourceName);
    const bounds = [...new Set([0, count as number, ...uses.flatMap(({ from, to }) => [from, to])])].sort(
      (a, b) => a - b,
    );
    const names: string[] = [];
    for (const [index, to] of bounds.slice(1).entries()) {
      const from = bounds[index]!;
      const users = uses.filter((use) => use.from <= from && to <= use.to);
      const owner = users.find(({ runsAlone }) => !runsAlone) ?? users[0];
      const name = owner?.from === from ? owner.request : `${owner?.request ?? `overhead-${owners.size}`}-${from}`;
      requests.push({ name, exactly: { deviceClassName: className, allocationMode: 'ExactCount', count: to - from } });
      for (const { containerName } of users) requestMappings.push({ containerName, resourceName, requestName: name });
      names.push(...Array<string>(to - from).fill(name));
    }
    owners.set(resourceName, names);
  }
  const { results, config } = fields(allocation.devices);
  const renamed = list(config)
    .map(fields)
    .map((one) => ({ ...one, requests: [...new Set(list(one.requests).flatMap((name) => owners.get(name)!))] }));
  const devices = {
    results: list(results)
      .map(fields)
      .map((one) => ({ ...one, request: owners.get(one.request)!.shift() })),
    ...(renamed.length > 0 && { config: renamed }),
  };
  const { namespace, name } = planned;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Pod', name: pod.name, uid: pod.uid, controller: true }];
  const metadata = {
    namespace,
    name,
    generateName: prefixOf(pod),
    annotations: { [EXTENDED_MARK]: 'true' },
    ownerReferences,
    finalizers: [DEVICE_FINALIZER],
  };
  return {
    object: { apiVersion: 'resource.k8s.io/v1', kind: 'ResourceClaim', metadata, spec: { devices: { requests } } },
    allocation: { ...allocation, devices },
    status: { resourceClaimName: name, requestMappings },
  };
}
