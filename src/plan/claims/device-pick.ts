// Turns the allocator's grants for one claim into the allocation that kube-scheduler would write.
import type { DevicePick } from '../../cluster/claims/device-store.js';
import { covers, type DeviceSpec } from '../../model/claims/device-claim.js';
import type { Device, DeviceClass } from '../../model/claims/devices.js';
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

function configOf(spec: DeviceSpec, grants: readonly Grant[], classes: ReadonlyMap<string, DeviceClass>): Fields[] {
  const fromClasses = grants.flatMap(({ option }) =>
    (classes.get(option.className)?.config ?? []).map((one) => ({
      source: 'FromClass',
      requests: [option.name],
      ...one,
    })),
  );
  const fromClaim = spec.config
    .filter(
      ({ requests }) => list(requests).length === 0 || grants.some(({ option }) => covers(texts(requests), option)),
    )
    .map((one) => ({ source: 'FromClaim', ...one }));
  return [...fromClasses, ...fromClaim];
}

export function pickOf(
  spec: DeviceSpec,
  grants: readonly Grant[],
  classes: ReadonlyMap<string, DeviceClass>,
): DevicePick {
  const granted = grants.flatMap(({ option, items }) => items.map(({ device }) => ({ option, device: device! })));
  const nodeSelector = (): Fields | undefined => nodeSelectorOf(granted.map(({ device }) => device));
  return {
    devices: granted.filter(({ option }) => !option.adminAccess).map(({ device }) => device.id),
    get reach() {
      return parseNodeTerms(nodeSelector());
    },
    write() {
      const results = granted.map(({ option, device: { driver, pool, name } }) => ({
        request: option.name,
        driver,
        pool,
        device: name,
        ...(option.adminAccess && { adminAccess: true }),
        ...(option.tolerations.length > 0 && {
          tolerations: option.tolerations.map(({ key, value, effect }) => ({
            key,
            effect,
            value,
            operator: value === undefined ? 'Exists' : 'Equal',
          })),
        }),
      }));
      const config = configOf(spec, grants, classes);
      const where = nodeSelector();
      return { devices: { results, ...(config.length > 0 && { config }) }, ...(where && { nodeSelector: where }) };
    },
  };
}
