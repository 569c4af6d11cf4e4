import type { Ledger } from '../cache/ledger.js';
import type { NodeInfo } from '../cache/nodes.js';
import type { Pod } from '../model/types.js';
import { type ClaimPlanner, hasClaims } from './claims/claim-planner.js';

export interface Placement {
  readonly pod: Pod;
  readonly nodeInfo: NodeInfo;
}

/** Placements tried on the ledger, to be undone. The last ones often need never be charged, so that is put off. */
export class Trial {
  readonly placements: Placement[] = [];
  readonly #ledger: Ledger;
  readonly #claims: ClaimPlanner;
  #charged = 0;

  constructor(ledger: Ledger, claims: ClaimPlanner) {
    this.#ledger = ledger;
    this.#claims = claims;
  }

  add(pod: Pod, nodeInfo: NodeInfo): void {
    this.placements.push({ pod, nodeInfo });
  }

  /** Makes the ledger show every placement. Call it before reading the ledger. */
  charge(): void {
    for (; this.#charged < this.placements.length; this.#charged++) {
      const { pod, nodeInfo } = this.placements[this.#charged]!;
      if (hasClaims(pod)) this.#claims.take(pod, nodeInfo);
      this.#ledger.charge(pod, nodeInfo);
    }
  }

  /** Undoes all but the first `keep` placements. */
  undo(keep = 0): void {
    for (; this.#charged > keep; this.#charged--) {
      const { pod } = this.placements[this.#charged - 1]!;
      this.#ledger.discharge(pod.uid);
      if (hasClaims(pod)) this.#claims.release(pod);
    }
    this.placements.length = keep;
  }
}
