import type { Ledger } from '../cluster/ledger.js';
import type { Site } from '../cluster/sites.js';
import type { Pod } from '../model/types.js';
import { type ClaimPlanner, hasClaims } from './claims/claim-planner.js';

export interface Seat {
  readonly pod: Pod;
  readonly site: Site;
}

/** Placements tried on the ledger, to be undone. The last ones often need never be charged, so that is put off. */
export class Trial {
  readonly seats: Seat[] = [];
  readonly #ledger: Ledger;
  readonly #claims: ClaimPlanner;
  #charged = 0;

  constructor(ledger: Ledger, claims: ClaimPlanner) {
    this.#ledger = ledger;
    this.#claims = claims;
  }

  add(pod: Pod, site: Site): void {
    this.seats.push({ pod, site });
  }

  /** Makes the ledger show every seat. Call it before reading the ledger. */
  charge(): void {
    for (; this.#charged < this.seats.length; this.#charged++) {
      const { pod, site } = this.seats[this.#charged]!;
      if (hasClaims(pod)) this.#claims.take(pod, site);
      this.#ledger.charge(pod, site);
    }
  }

  /** Undoes all but the first `keep` seats. */
  undo(keep = 0): void {
    for (; this.#charged > keep; this.#charged--) {
      const { pod } = this.seats[this.#charged - 1]!;
      this.#ledger.discharge(pod.uid);
      if (hasClaims(pod)) this.#claims.release(pod);
    }
    this.seats.length = keep;
  }
}
