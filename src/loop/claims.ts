import type { Claims } from '../commit/contract.js';
import type { Seat } from '../plan/trial.js';
import type { Parts } from './parts.js';

// PLACEHOLDER
/** Takes the claims of a plan that is about to be committed. Undefined if it has none. */
export function claimsFor(_parts: Parts, _seats: readonly Seat[]): Claims | undefined {
  return undefined;
}
