// The demand side of Dynamic Resource Allocation.
import { JsonMemo } from '../intern.js';
import type { ApiObject } from '../kinds.js';
import { parseNanoList } from '../quantity.js';
import {
  type Complain,
  fields,
  type Fields,
  integer,
  isFields,
  list,
  quote,
  text,
  texts,
  withProblem,
} from '../raw.js';
import { parseNodeTerms, parseTolerations } from '../selector.js';
import type { Toleration } from '../types.js';
import type { DeviceAmounts } from './capacity.js';
import { deviceId, parseSelectors } from './devices.js';
import type { Reach } from './reach.js';
import { parseStored, type Stored } from './stored.js';

export const DEVICE_FINALIZER = 'resource.kubernetes.io/delete-protection';
export const EXTENDED_MARK = 'resource.kubernetes.io/extended-resource-claim';
/** The API server's limits for one claim. */
export const MAX_CONSUMERS = 256;
export const MAX_DEVICES = 32;

/** An `exactly`, or one entry of a `firstAvailable`. */
export interface DeviceOption {
  /** `request`, or `request/subrequest`. */
  readonly name: string;
  readonly request: string;
  readonly className: string;
  readonly selectors: readonly string[];
  readonly tolerations: readonly Toleration[];
  readonly count: number | 'all';
  readonly adminAccess: boolean;
  /** What it asks of each device's capacities, in billionths. They are text so that a spec can be its own key. */
  readonly capacity: readonly (readonly [string, string])[];
}

export interface DeviceConstraint {
  readonly attribute: string;
  /** No two devices may have the same value. Otherwise all must. */
  readonly distinct: boolean;
  /** Empty means all of them. */
  readonly requests: readonly string[];
}

/** Claims made from one template share one spec. */
export interface DeviceSpec {
  /** Equal for specs that ask for the same. */
  readonly key: string;
  /** For each request, its options in order. */
  readonly requests: readonly (readonly DeviceOption[])[];
  readonly constraints: readonly DeviceConstraint[];
  readonly config: readonly Fields[];
  readonly problem: string | undefined;
}

export interface HeldDevice {
  readonly id: string;
  /** Undefined if no other claim may have the device. */
  readonly share: DeviceAmounts | undefined;
}

export interface Allocation {
  readonly devices: readonly HeldDevice[];
  readonly reach: Reach;
}

export interface DeviceClaim extends Stored {
  readonly spec: DeviceSpec;
  readonly allocation: Allocation | undefined;
  /** Whether a PodGroup owns it. */
  readonly isGroups: boolean;
  /** The UIDs of its consumers. */
  readonly reservedFor: readonly string[];
  /** Those of them that are pods. */
  readonly pods: readonly string[];
  /** Whether its devices' binding conditions are met, or why they never will be. */
  readonly attached: boolean | string;
  /** The UID of the pod whose extended resources it serves. */
  readonly servesPod: string | undefined;
}

export const covers = (requests: readonly string[], { name, request }: DeviceOption): boolean =>
  requests.length === 0 || requests.includes(request) || requests.includes(name);

function parseOption(written: Fields, request: string, name: string, complain: Complain): DeviceOption {
  const lacks = (feature: string): void =>
    complain(`request ${quote(name)} uses ${feature}, which tutti does not implement`);
  const mode = text(written.allocationMode) ?? 'ExactCount';
  const selectors = parseSelectors(written.selectors);
  const count = integer(written.count) ?? 1;
  if (mode !== 'ExactCount' && mode !== 'All') lacks(`allocationMode ${quote(mode)}`);
  if (selectors.includes('')) lacks('a selector that is not CEL');
  if (mode === 'ExactCount' && count < 1) complain(`request ${quote(name)} has the count ${count}`);
  return {
    name,
    request,
    className: text(written.deviceClassName) ?? '',
    selectors,
    tolerations: parseTolerations(written.tolerations),
    count: mode === 'All' ? 'all' : count,
    adminAccess: written.adminAccess === true,
    capacity: [
      ...parseNanoList(fields(written.capacity).requests, `the capacity of request ${quote(name)}`, complain),
    ].map(([key, nanos]) => [key, `${nanos}`]),
  };
}

function parseRequest(written: Fields, complain: Complain): DeviceOption[] {
  const name = text(written.name) ?? '';
  if (isFields(written.exactly)) return [parseOption(written.exactly, name, name, complain)];
  const options = list(written.firstAvailable).map(fields);
  if (options.length === 0) complain(`request ${quote(name)} has neither exactly nor firstAvailable`);
  return options.map((option) => parseOption(option, name, `${name}/${text(option.name)}`, complain));
}

function parseConstraint(written: Fields, complain: Complain): DeviceConstraint {
  const attribute = text(written.matchAttribute ?? written.distinctAttribute);
  if (attribute === undefined) {
    const kind = Object.keys(written).find((field) => field !== 'requests');
    complain(`it has a constraint of the kind ${quote(kind)}, which tutti does not implement`);
  }
  return { attribute: attribute ?? '', distinct: written.matchAttribute == null, requests: texts(written.requests) };
}

function parseSpec(written: Fields): DeviceSpec {
  return withProblem((complain) => {
    const requests = list(written.requests).map((request) => parseRequest(fields(request), complain));
    const constraints = list(written.constraints).map((one) => parseConstraint(fields(one), complain));
    const least = requests.reduce(
      (sum, options) => sum + Math.min(...options.map(({ count }) => (count === 'all' ? 1 : count))),
      0,
    );
    if (least > MAX_DEVICES) complain(`it asks for ${least} devices, and one claim can hold ${MAX_DEVICES}`);
    const config = list(written.config).map(fields);
    return { key: JSON.stringify([requests, constraints]), requests, constraints, config };
  });
}

export function parseAllocation(written: unknown): Allocation | undefined {
  if (!isFields(written)) return undefined;
  const devices = list(fields(written.devices).results)
    .map(fields)
    .filter(({ adminAccess }) => adminAccess !== true)
    .map(({ driver, pool, device, shareID, consumedCapacity }) => ({
      id: deviceId(driver, pool, device),
      share: shareID == null ? undefined : parseNanoList(consumedCapacity, 'consumedCapacity'),
    }));
  return { devices, reach: parseNodeTerms(written.nodeSelector) };
}

export function attachmentOf({ allocation, devices }: Fields): DeviceClaim['attached'] {
  let attached = true;
  for (const result of list(fields(fields(allocation).devices).results).map(fields)) {
    if (!result.bindingConditions) continue;
    const reported = list(devices)
      .map(fields)
      .find(
        (one) =>
          ['driver', 'pool', 'device'].every((key) => one[key] === result[key]) &&
          (one.shareID ?? result.shareID) === result.shareID,
      );
    const holds = (type: string): boolean =>
      list(reported?.conditions).some((one) => fields(one).type === type && fields(one).status === 'True');
    const failure = texts(result.bindingFailureConditions).find(holds);
    if (failure) return `device ${quote(result.device)} has the condition ${quote(failure)}`;
    attached &&= texts(result.bindingConditions).every(holds);
  }
  return attached;
}

const specs = new JsonMemo<DeviceSpec>();

export function parseDeviceClaim(object: ApiObject): DeviceClaim {
  const written = fields(fields(object.spec).devices);
  const status = fields(object.status);
  const allocation = parseAllocation(status.allocation);
  const stored = parseStored(object, !allocation);
  const consumers = list(status.reservedFor).map(fields);
  return {
    ...stored,
    spec: specs.get(written, () => parseSpec(written)),
    allocation,
    isGroups: object.metadata.ownerReferences?.some(({ kind }) => kind === 'PodGroup') ?? false,
    reservedFor: consumers.map(({ uid }) => text(uid) ?? ''),
    pods: consumers.flatMap(({ uid, resource }) => (resource === 'pods' ? (text(uid) ?? []) : [])),
    attached: attachmentOf(status),
    servesPod: object.metadata.annotations?.[EXTENDED_MARK] === 'true' ? stored.owner : undefined,
  };
}
