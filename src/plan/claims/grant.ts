import type { DeviceState } from '../../cache/claims/device-state.js';
import type { DeviceOption } from '../../model/claims/device-claim.js';

/** The devices for one request. */
export interface Grant {
  /** The index of its claim. */
  readonly claim: number;
  readonly option: DeviceOption;
  readonly items: readonly DeviceState[];
}

/** A request, with the devices that it may choose from. */
export interface Ask extends Grant {
  readonly count: number;
}
