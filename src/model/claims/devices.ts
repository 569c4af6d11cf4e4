// The supply side of Dynamic Resource Allocation: slices of devices, and their classes.
import type { ApiObject } from '../kinds.js';
import { compact, fields, type Fields, integer, list, text, time } from '../raw.js';
import { parseNodeTerms } from '../selector.js';
import type { Taint } from '../types.js';
import { parseValues } from './capacity.js';
import type { Reach } from './reach.js';

export interface Device {
  readonly id: string;
  readonly driver: string;
  readonly pool: string;
  readonly name: string;
  /** As written, since most are never read. */
  readonly attributes: Fields;
  readonly capacity: Fields;
  /** Set for a device of one node. Any other has a `reach`, which `nodeSelector` spells out. */
  readonly nodeName: string | undefined;
  readonly reach: Reach;
  readonly nodeSelector: unknown;
  readonly taints: readonly Taint[];
  /** It serves many requests, up to its capacity. */
  readonly isShareable: boolean;
  /** What it draws on its pool's counters while it is allocated, by `set/counter`. */
  readonly counters: readonly (readonly [string, bigint])[];
  readonly bindsToNode: boolean;
  /** Its `bindingConditions` and `bindingFailureConditions`, if a bind must wait for it. */
  readonly conditions: Fields | undefined;
}

export interface Slice {
  readonly name: string;
  /** `driver/pool`. */
  readonly pool: string;
  readonly generation: number;
  readonly sliceCount: number;
  readonly devices: readonly Device[];
  readonly counters: Device['counters'];
}

export interface DeviceClass {
  readonly selectors: readonly string[];
  readonly config: readonly Fields[];
  /** An extended resource that its devices serve. */
  readonly resource: string | undefined;
  readonly createdAt: number;
}

/** Adds a taint to the devices that it selects. The slices do not show it. */
export interface TaintRule {
  /** Undefined selects no device. */
  readonly selector: Readonly<Record<'driver' | 'pool' | 'name', string | undefined>> | undefined;
  readonly taints: readonly Taint[];
}

export const deviceId = (driver: unknown, pool: unknown, name: unknown): string =>
  `${text(driver)}/${text(pool)}/${text(name)}`;

/** More than any counter has, so that a device whose draw cannot be read is never given out. */
const UNREADABLE = 1n << 128n;

const parseCounters = (sets: unknown, nameField: string, otherwise: bigint): Device['counters'] =>
  compact(
    list(sets)
      .map(fields)
      .flatMap((set) =>
        parseValues(set.counters, otherwise).map(
          ([name, value]) => [`${text(set[nameField])}/${name}`, value] as const,
        ),
      ),
  );

function parseConditions({ bindingConditions, bindingFailureConditions }: Fields): Fields | undefined {
  return list(bindingConditions).length > 0 ? { bindingConditions, bindingFailureConditions } : undefined;
}

function parseTaints(written: unknown): readonly Taint[] {
  const taints = list(written)
    .map(fields)
    .map(({ key, value, effect }) => ({ key: text(key) ?? '', value: text(value) ?? '', effect: text(effect) ?? '' }));
  return compact(taints.filter(({ effect }) => effect === 'NoSchedule' || effect === 'NoExecute'));
}

function parseWhere({ nodeName, nodeSelector, allNodes }: Fields): Pick<Device, 'nodeName' | 'reach' | 'nodeSelector'> {
  const reach = allNodes === true ? undefined : (parseNodeTerms(nodeSelector) ?? []);
  return { nodeName: text(nodeName), reach, nodeSelector };
}

export function parseSlice(object: ApiObject): Slice {
  const spec = fields(object.spec);
  const { name: poolName, generation, resourceSliceCount } = fields(spec.pool);
  const [driver, pool] = [text(spec.driver) ?? '', text(poolName) ?? ''];
  const where = parseWhere(spec);
  const devices = list(spec.devices)
    .map(fields)
    .map((device): Device => {
      const { nodeName, reach, nodeSelector } = spec.perDeviceNodeSelection === true ? parseWhere(device) : where;
      return {
        id: deviceId(driver, pool, device.name),
        driver,
        pool,
        name: text(device.name) ?? '',
        attributes: fields(device.attributes),
        capacity: fields(device.capacity),
        nodeName,
        reach,
        nodeSelector,
        taints: parseTaints(device.taints),
        isShareable: device.allowMultipleAllocations === true,
        counters: parseCounters(device.consumesCounters, 'counterSet', UNREADABLE),
        bindsToNode: device.bindsToNode === true,
        conditions: parseConditions(device),
      };
    });
  return {
    name: object.metadata.name,
    pool: `${driver}/${pool}`,
    generation: integer(generation) ?? 0,
    sliceCount: integer(resourceSliceCount) ?? 1,
    devices,
    counters: parseCounters(spec.sharedCounters, 'name', 0n),
  };
}

export function parseTaintRule(object: ApiObject): TaintRule {
  const { deviceSelector, taint } = fields(object.spec);
  const { driver, pool, device } = fields(deviceSelector);
  const selector = deviceSelector == null ? undefined : { driver: text(driver), pool: text(pool), name: text(device) };
  return { selector, taints: parseTaints([taint]) };
}

export function withTaints(device: Device, rules: readonly TaintRule[]): Device {
  const selects = ({ selector }: TaintRule): boolean =>
    selector !== undefined &&
    (['driver', 'pool', 'name'] as const).every((key) => (selector[key] ?? device[key]) === device[key]);
  const added = rules.filter(selects).flatMap(({ taints }) => taints);
  return added.length === 0 ? device : { ...device, taints: [...device.taints, ...added] };
}

/** The CEL expressions. A selector of another kind reads as empty. */
export const parseSelectors = (written: unknown): string[] =>
  list(written).map((selector) => text(fields(fields(selector).cel).expression) ?? '');

export function parseDeviceClass(object: ApiObject): DeviceClass {
  const { selectors, config, extendedResourceName } = fields(object.spec);
  return {
    selectors: parseSelectors(selectors),
    config: list(config).map(fields),
    resource: text(extendedResourceName),
    createdAt: time(object.metadata.creationTimestamp) ?? 0,
  };
}

/** An attribute by its qualified name, with its type, in a form that is equal for equal values. */
export function attributeOf({ attributes, driver }: Device, qualified: string): string | undefined {
  const bare = qualified.startsWith(`${driver}/`) ? qualified.slice(driver.length + 1) : qualified;
  const name = [qualified, bare].find((one) => Object.hasOwn(attributes, one));
  return name === undefined ? undefined : JSON.stringify(attributes[name]);
}
