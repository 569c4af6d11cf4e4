// The supply side of Dynamic Resource Allocation: slices of devices, and their classes.
import type { ApiObject } from '../kinds.js';
import { type Fields, compact, fields, integer, list, text } from '../raw.js';
import { parseNodeTerms } from '../selector.js';
import type { Taint } from '../types.js';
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
  /** A feature of the device that tutti does not implement. It is never given out. */
  readonly unsupported: string | undefined;
}

export interface Slice {
  readonly name: string;
  /** `driver/pool`. */
  readonly pool: string;
  readonly generation: number;
  readonly sliceCount: number;
  readonly devices: readonly Device[];
}

export interface DeviceClass {
  readonly selectors: readonly string[];
  readonly config: readonly Fields[];
}

/** Adds a taint to the devices that it selects. The slices do not show it. */
export interface TaintRule {
  /** Undefined selects no device. */
  readonly selector: Readonly<Record<'driver' | 'pool' | 'name', string | undefined>> | undefined;
  readonly taints: readonly Taint[];
}

export const deviceId = (driver: unknown, pool: unknown, name: unknown): string =>
  `${text(driver)}/${text(pool)}/${text(name)}`;

function unsupportedIn(device: Fields): string | undefined {
  if (list(device.consumesCounters).length > 0) return 'consumesCounters';
  if (list(device.bindingConditions).length > 0) return 'bindingConditions';
  return device.allowMultipleAllocations === true ? 'allowMultipleAllocations' : undefined;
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
        unsupported: unsupportedIn(device),
      };
    });
  return {
    name: object.metadata.name,
    pool: `${driver}/${pool}`,
    generation: integer(generation) ?? 0,
    sliceCount: integer(resourceSliceCount) ?? 1,
    devices,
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
  const { selectors, config } = fields(object.spec);
  return { selectors: parseSelectors(selectors), config: list(config).map(fields) };
}

/** An attribute by its qualified name, with its type, in a form that is equal for equal values. */
export function attributeOf({ attributes, driver }: Device, qualified: string): string | undefined {
  const bare = qualified.startsWith(`${driver}/`) ? qualified.slice(driver.length + 1) : qualified;
  const name = [qualified, bare].find((one) => Object.hasOwn(attributes, one));
  return name === undefined ? undefined : JSON.stringify(attributes[name]);
}
