// Turns the allocator's grants for one claim into the allocation that kube-scheduler would write.
import { randomUUID } from 'node:crypto';
import type { DevicePick } from '../../cache/claims/device-store.js';
import { consumption, formatNanos } from '../../model/claims/capacity.js';
import { covers, type DeviceOption, type DeviceSpec, type HeldDevice } from '../../model/claims/device-claim.js';
import type { Device, DeviceClass } from '../../model/claims/devices.js';
import type { Reach } from '../../model/claims/reach.js';
import type { Features } from '../../model/features.js';
import { fields, type Fields, list, texts } from '../../model/raw.js';
import { parseNodeTerms } from '../../model/selector.js';
import { shareOf } from './device-search.js';
import type { Grant } from './grant.js';

/** The nodes that can reach every one of the devices. A slice's selector has exactly one term. */
function nodeSelectorOf(devices: readonly Device[], node: string): Fields | undefined {
  if (devices.some(({ nodeName, bindsToNode }) => bindsToNode || nodeName !== undefined)) {
    return {
      nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }],
    };
  }
  const selectors = new Set(devices.map(({ nodeSelector }) => nodeSelector));
  const terms = [...selectors].map((selector) => fields(list(fields(selector).nodeSelectorTerms)[0]));
  const parts = ['matchExpressions', 'matchFields']
    .map((part) => {
      const requirements = terms.flatMap((term) => list(term[part]));
      return [part, [...new Map(requirements.map((one) => [JSON.stringify(one), one])).values()]] as const;
    })
    .filter(([, requirements]) => requirements.length > 0);
  return parts.length > 0 ? { nodeSelectorTerms: [Object.fromEntries(parts)] } : undefined;
}

function configOf(
  spec: DeviceSpec,
  grants: readonly Grant[],
  classes: ReadonlyMap<string, DeviceClass>,
  merged: boolean,
): Fields[] {
  const fromClasses = grants.flatMap(({ option }) => {
    const options = grants
      .map((grant) => grant.option)
      .filter((other) => (merged ? other.className === option.className : other === option));
    const requests = options.map(({ name }) => name);
    const config = options[0] === option ? classes.get(option.className)?.config : undefined;
    return (config ?? []).map((one) => ({ source: 'FromClass', requests, ...one }));
  });
  const fromClaim = spec.config
    .filter(
      ({ requests }) => list(requests).length === 0 || grants.some(({ option }) => covers(texts(requests), option)),
    )
    .map((one) => ({ source: 'FromClaim', ...one }));
  return [...fromClasses, ...fromClaim];
}

function resultOf({ name: request, adminAccess, tolerations, capacity }: DeviceOption, device: Device): Fields {
  const { driver, pool, name, isShareable, conditions } = device;
  const consumed =
    isShareable && [...consumption(device, capacity)!].map(([key, nanos]) => [key, formatNanos(nanos)] as const);
  const written = tolerations.map((one) => ({ ...one, operator: one.value === undefined ? 'Exists' : 'Equal' }));
  return {
    request,
    driver,
    pool,
    device: name,
    ...conditions,
    ...(consumed && { shareID: randomUUID(), consumedCapacity: Object.fromEntries(consumed) }),
    ...(adminAccess && { adminAccess }),
    ...(written.length > 0 && { tolerations: written }),
  };
}

export class PlannedAllocation implements DevicePick {
  readonly devices: HeldDevice[] = [];
  /** For each grant. Its items may lose their devices before the allocation is written. */
  readonly #granted: Device[][] = [];

  constructor(
    private readonly spec: DeviceSpec,
    private readonly grants: readonly Grant[],
    private readonly classes: ReadonlyMap<string, DeviceClass>,
    private readonly node: string,
  ) {
    for (const { option, items } of grants) {
      this.#granted.push(items.map(({ device }) => device!));
      if (!option.adminAccess)
        for (const item of items) this.devices.push({ id: item.id, share: shareOf(item, option) });
    }
  }

  get reach(): Reach {
    return parseNodeTerms(nodeSelectorOf(this.#granted.flat(), this.node));
  }

  write({ mergedClassConfig }: Features, now: number): Fields {
    const results = this.grants.flatMap(({ option }, index) =>
      this.#granted[index]!.map((one) => resultOf(option, one)),
    );
    const config = configOf(this.spec, this.grants, this.classes, mergedClassConfig);
    const nodeSelector = nodeSelectorOf(this.#granted.flat(), this.node);
    return {
      devices: { results, ...(config.length > 0 && { config }) },
      ...(nodeSelector && { nodeSelector }),
      ...(this.#granted.flat().some(({ conditions }) => conditions) && {
        allocationTimestamp: new Date(now).toISOString().replace(/\.\d+/, ''),
      }),
    };
  }
}
