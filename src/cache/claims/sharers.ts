import { isFinished } from '../../model/pod.js';
import type { Pod } from '../../model/types.js';
import { tally } from '../../util/multimap.js';

class Users {
  /** The keys of the claims that have more than one. */
  readonly shared = new Set<string>();
  readonly #counts = new Map<string, number>();

  count(key: string, sign: 1 | -1): void {
    tally(this.#counts, key, sign);
    if ((this.#counts.get(key) ?? 0) > 1) this.shared.add(key);
    else this.shared.delete(key);
  }
}

/** The unbound pods that name each claim. Where there are several, placing one changes what the others need. */
export class Sharers {
  readonly volumes = new Users();
  readonly devices = new Users();

  replace(after: Pod | undefined, before: Pod | undefined): void {
    this.#count(before, -1);
    this.#count(after, 1);
  }

  #count(pod: Pod | undefined, sign: 1 | -1): void {
    if (!pod || pod.nodeName || isFinished(pod)) return;
    const { namespace, volumes, deviceClaims } = pod;
    for (const one of volumes) if (one.type === 'claim') this.volumes.count(`${namespace}/${one.claimName}`, sign);
    for (const { claimName } of deviceClaims) if (claimName) this.devices.count(`${namespace}/${claimName}`, sign);
  }
}
