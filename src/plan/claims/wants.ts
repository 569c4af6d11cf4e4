import type { Cache } from '../../cache/cache.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Status } from '../../model/types.js';

/** What a pod's volumes, or its device claims, ask of a node, as the stores now stand. */
export interface Wants {
  /** Equal for pods that can stand in for one another. Empty if it turns no node away. */
  readonly key: string;
  /** True if the node that this pod gets may decide what is left for others on other nodes. */
  readonly entangled: boolean;
  /** Fails the nodes that will not do. Undefined if fit terms say all there is to say. */
  readonly exclude: ((codes: Pointer) => void) | undefined;
}

export const isWait = (value: object): value is Status => 'reason' in value;
export const waitForClaim = (message: string): Status => ({ reason: 'WaitingForClaim', message });

/** A kind that has not been read is never taken for empty. */
export function waitForKinds(...stores: readonly { readonly unknown: string | undefined }[]): Status | undefined {
  const message = stores.find(({ unknown }) => unknown)?.unknown;
  return message === undefined ? undefined : { reason: 'SchedulerError', message };
}

export function filterAll({ engine }: Cache, codes: Pointer, code: number): void {
  engine.withArena((arena) => engine.kernels.merge(codes, arena.mask(code), engine.count, code));
}
