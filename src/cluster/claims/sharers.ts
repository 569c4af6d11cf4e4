import { isFinished } from '../../model/pod.js';
import type { Pod } from '../../model/types.js';
import { tally } from './groups.js';

/** How many unbound pods name each claim. With more than one, placing one of them changes what the others need. */
export class Sharers {
  readonly ofVolume = new Map<string, number>();
  readonly ofDevices = new Map<string, number>();

  /** Returns whether any claim may have begun or ceased to be shared. */
  count(pod: Pod | undefined, sign: 1 | -1): boolean {
    if (!pod || pod.volumes.length + pod.deviceClaims.length === 0 || pod.nodeName || isFinished(pod)) return false;
    let crossed = false;
    const add = (counts: Map<string, number>, name: string): void => {
      if (tally(counts, `${pod.namespace}/${name}`, sign) === (sign > 0 ? 2 : 1)) crossed = true;
    };
    for (const volume of pod.volumes) if (volume.type === 'claim') add(this.ofVolume, volume.claimName);
    for (const { claimName } of pod.deviceClaims) if (claimName) add(this.ofDevices, claimName);
    return crossed;
  }
}
