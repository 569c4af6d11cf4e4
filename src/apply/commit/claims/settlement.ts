import type { DeviceClaim } from '../../../model/claims/device-claim.js';
import type { DeviceOrder, Orders, VolumeOrder } from '../../../model/claims/orders.js';
import type { Stored } from '../../../model/claims/stored.js';
import type { Pod } from '../../../model/types.js';
import type { Claims } from '../contract.js';
import type { EditedKind, Editor, Step } from './editor.js';
import { prebindVolume, reserveDevices, returnDevices, selectNode } from './steps.js';

/** How many claims of one commit are written at a time. */
const WIDTH = 32;

/** What a settlement asks of the scheduler. */
export interface SettlementHost {
  readonly editor: Editor;
  /** Whether another claim holds a device that was picked for this one. */
  isContested(claim: DeviceClaim): boolean;
  /** A write for this claim may yet land on `target`, at the version given there. */
  doubt(kind: EditedKind, claim: Stored, target: Stored): void;
  /** Resolves once the watch shows every claim bound, or with the reason why one will not be. */
  volumesBound(orders: readonly VolumeOrder[], stopping: AbortSignal): Promise<string | undefined>;
}

/** Calls `work` for several items at a time, and starts no more once one has a problem, which it returns. */
export async function untilProblem<T>(
  items: readonly T[],
  work: (item: T) => Promise<string | undefined>,
): Promise<string | undefined> {
  let next = 0;
  let problem: string | undefined;
  const worker = async (): Promise<void> => {
    while (problem === undefined && next < items.length) {
      const found = await work(items[next++]!);
      problem ??= found;
    }
  };
  await Promise.all(items.slice(0, WIDTH).map(worker));
  return problem;
}

/** Writes the claims of one plan. Devices go first, because they can be given back and a bound volume cannot. */
export class Settlement implements Claims {
  readonly #begun: DeviceOrder[] = [];

  constructor(
    private readonly host: SettlementHost,
    private readonly orders: Orders,
  ) {}

  async settle(stopping: AbortSignal): Promise<string | undefined> {
    const { devices, volumes } = this.orders;
    return (
      (await untilProblem(devices, (order) => this.#reserve(order, stopping))) ??
      (await untilProblem(volumes, (order) => this.#bind(order, stopping))) ??
      (volumes.length > 0 ? this.host.volumesBound(volumes, stopping) : undefined)
    );
  }

  /** Devices that cannot be returned now stay counted, and are reused or returned at the unit's next attempt. */
  async giveBack(unbound: readonly Pod[]): Promise<void> {
    const uids = new Set(unbound.map(({ uid }) => uid));
    const idle = this.#begun.filter(({ consumers }) => consumers.some(({ pod }) => uids.has(pod.uid)));
    await untilProblem(idle, async ({ claim, group, allocation, consumers }) => {
      // A group keeps its claim unless this commit allocated it, and bound none of those that it was for.
      if (group && allocation && consumers.every(({ pod }) => uids.has(pod.uid))) uids.add(group.uid);
      await this.host.editor.edit('resourceClaim', { ...claim, object: undefined }, returnDevices(uids));
      return undefined;
    });
  }

  #reserve(order: DeviceOrder, stopping: AbortSignal): Promise<string | undefined> {
    const { claim } = order;
    this.#begun.push(order);
    const step = reserveDevices(order, () => this.host.isContested(claim));
    return this.#edit('resourceClaim', claim, claim, step, stopping);
  }

  #bind({ claim, volume, node }: VolumeOrder, stopping: AbortSignal): Promise<string | undefined> {
    return volume
      ? this.#edit('volume', claim, volume, prebindVolume(claim), stopping)
      : this.#edit('volumeClaim', claim, claim, selectNode(node), stopping);
  }

  async #edit(
    kind: EditedKind,
    claim: Stored,
    target: Stored,
    step: Step,
    stopping: AbortSignal,
  ): Promise<string | undefined> {
    const { problem, doubt } = await this.host.editor.edit(kind, target, step, stopping);
    if (doubt !== undefined) this.host.doubt(kind, claim, { ...target, resourceVersion: doubt });
    return problem;
  }
}
