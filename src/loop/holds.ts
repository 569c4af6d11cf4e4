import type { Keeper } from './keeper.js';
import type { Parts } from './parts.js';

// PLACEHOLDER
export class Holds implements Keeper {
  constructor(_parts: Parts) {}

  review(): void {}

  /** For Census.heldIdle. */
  idle(): Map<string, number> {
    return new Map();
  }
}
