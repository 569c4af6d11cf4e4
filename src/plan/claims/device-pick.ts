// Turns the allocator's grants for one claim into the allocation that kube-scheduler would write.
import type { DevicePick } from '../../cache/claims/device-store.js';
import { covers, type DeviceOption, type DeviceSpec } from '../../model/claims/device-claim.js';
import type { Device, DeviceClass } from '../../model/claims/devices.js';
import type { Reach } from '../../model/claims/reach.js';
import type { Features } from '../../model/features.js';
import { type Fields, fields, list, texts } from '../../model/raw.js';
import { parseNodeTerms } from '../../model/selector.js';
import type { Grant } from './allocator.js';

/** The nodes that can reach every one of the devices. A slice's selector has exactly one term. */
function nodeSelectorOf(devices: readonly Device[]): Fields | undefined {
  const local = devices.find(({ nodeName }) => nodeName !== undefined);
  if (local) {
    return {
      nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [local.nodeName] }] }],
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

function resultOf({ name: request, adminAccess, tolerations }: DeviceOption, { driver, pool, name }: Device): Fields {
  const written = tolerations.map((one) => ({ ...one, operator: one.value === undefined ? 'Exists' : 'Equal' }));
  return {
    request,
    driver,
    pool,
    device: name,
    ...(adminAccess && { adminAccess }),
    ...(written.length > 0 && { tolerations: written }),
  };
}

export class PlannedAllocation implements DevicePick {
  readonly devices: string[] = [];
  /** For each grant. Its items may lose their devices before the allocation is written. */
  readonly #granted: Device[][] = [];

  constructor(
    private readonly spec: DeviceSpec,
    private readonly grants: readonly Grant[],
    private readonly classes: ReadonlyMap<string, DeviceClass>,
  ) {
    for (const { option, items } of grants) {
      this.#granted.push(items.map(({ device }) => device!));
      if (!option.adminAccess) for (const { id } of items) this.devices.push(id);
    }
  }

  get reach(): Reach {
    return parseNodeTerms(nodeSelectorOf(this.#granted.flat()));
  }

  write({ mergedClassConfig }: Features): Fields {
    const results = this.grants.flatMap(({ option }, index) =>
      this.#granted[index]!.map((one) => resultOf(option, one)),
    );
    const config = configOf(this.spec, this.grants, this.classes, mergedClassConfig);
    const nodeSelector = nodeSelectorOf(this.#granted.flat());
    return { devices: { results, ...(config.length > 0 && { config }) }, ...(nodeSelector && { nodeSelector }) };
  }
}
