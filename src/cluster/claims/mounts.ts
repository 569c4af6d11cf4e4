import type { LedgerListener } from '../ledger.js';
import type { Resident, Site } from '../sites.js';
import { Groups, tally } from './groups.js';

/** Which charged pods mount what. It follows the ledger, so it shows trials and supposed evictions too. */
export class Mounts implements LedgerListener {
  /** How many mount each claim, by its key. */
  readonly ofClaim = new Map<string, number>();
  readonly ofDisk = new Groups<string, Resident>();
  /** At least as many as the distinct volumes on the node. */
  readonly onSite = new Map<Site, number>();

  charged(resident: Resident, sign: 1 | -1): void {
    const { volumes, namespace } = resident.pod;
    if (volumes.length === 0) return;
    tally(this.onSite, resident.site, sign * volumes.length);
    for (const volume of volumes) {
      if (volume.type === 'claim') tally(this.ofClaim, `${namespace}/${volume.claimName}`, sign);
      else this.ofDisk.file(volume.id, resident, sign);
    }
  }
}
