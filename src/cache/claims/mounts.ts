import type { LedgerListener } from '../ledger.js';
import type { PodInfo, NodeInfo } from '../nodes.js';
import { MultiMap, tally } from '../../util/multimap.js';

/** Which charged pods mount what. It follows the ledger, so it shows trials and supposed evictions too. */
export class Mounts implements LedgerListener {
  /** How many mount each claim, by its key. */
  readonly ofClaim = new Map<string, number>();
  readonly ofDisk = new MultiMap<string, PodInfo>();
  /** At least as many as the distinct volumes on the node. */
  readonly onNode = new Map<NodeInfo, number>();

  charged(podInfo: PodInfo, sign: 1 | -1): void {
    const { volumes, namespace } = podInfo.pod;
    if (volumes.length === 0) return;
    tally(this.onNode, podInfo.nodeInfo, sign * volumes.length);
    for (const volume of volumes) {
      if (volume.type === 'claim') tally(this.ofClaim, `${namespace}/${volume.claimName}`, sign);
      else this.ofDisk.file(volume.id, podInfo, sign);
    }
  }
}
