// What a plan needs written to each of its claims before any bind.
import type { Fields } from '../raw.js';
import type { Node, Pod } from '../types.js';
import type { DeviceClaim } from './device-claim.js';
import type { Volume, VolumeClaim } from './storage.js';

/** A member that uses a claim, and its node. */
export interface Consumer {
  readonly pod: Pod;
  readonly node: Node;
}

export interface DeviceOrder {
  readonly claim: DeviceClaim;
  /** The `status.allocation` to write. Undefined if the plan counts on the one that is there. */
  readonly allocation: Fields | undefined;
  /** Set if the claim is reserved for the consumers' PodGroup, and not for each of them. */
  readonly group: { readonly name: string; readonly uid: string } | undefined;
  readonly consumers: Consumer[];
}

export interface VolumeOrder {
  readonly claim: VolumeClaim;
  /** Undefined if one is to be provisioned, for `node`. */
  readonly volume: Volume | undefined;
  readonly node: string;
  readonly consumers: Consumer[];
}

export interface Orders {
  readonly devices: readonly DeviceOrder[];
  readonly volumes: readonly VolumeOrder[];
}
