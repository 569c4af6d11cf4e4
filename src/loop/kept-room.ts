import type { Keeper } from './keeper.js';
import type { Parts } from './parts.js';

// PLACEHOLDER
export class KeptRoom implements Keeper {
  constructor(_parts: Parts) {}

  review(): void {}
}
