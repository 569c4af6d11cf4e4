import type { Api } from '../../../kube/api.js';
import { attachmentOf, type DeviceClaim } from '../../../model/claims/device-claim.js';
import type { DeviceOrder, Orders, VolumeOrder } from '../../../model/claims/orders.js';
import type { Stored } from '../../../model/claims/stored.js';
import { fields } from '../../../model/raw.js';
import type { Pod } from '../../../model/types.js';
import type { Claims } from '../contract.js';
import type { EditedKind, Editor, Step } from './editor.js';
import { createExtended, discardExtended } from './extended.js';
import { prebindVolume, reserveDevices, returnDevices, selectNode } from './steps.js';

/** How many claims of one commit are written at a time. */
const WIDTH = 32;

/** What a settlement asks of the scheduler. */
export interface SettlementHost {
  readonly api: Api;
  readonly editor: Editor;
  /** Whether another claim holds a device that was picked for this one. */
  isContested(claim: DeviceClaim): boolean;
  /** A write for this claim may yet land on `target`, at the version given there. */
  doubt(kind: EditedKind, claim: Stored, target: Stored): void;
  /** Resolves once the watch shows every claim bound, or with the reason why one will not be. */
  volumesBound(orders: readonly VolumeOrder[], stopping: AbortSignal): Promise<string | undefined>;
  /** The same, for claims to be allocated and their binding conditions met. `isSlow` if any has such conditions. */
  devicesAttached(claims: readonly DeviceClaim[], isSlow: boolean, stopping: AbortSignal): Promise<string | undefined>;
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
  /** Those with binding conditions to meet, and new ones, whose devices only the plan holds until the watch shows them. */
  readonly #awaited: DeviceClaim[] = [];
  #isSlow = false;

  constructor(
    private readonly host: SettlementHost,
    private readonly orders: Orders,
  ) {}

  async settle(stopping: AbortSignal): Promise<string | undefined> {
    const { devices, volumes } = this.orders;
    return (
      (await untilProblem(devices, (order) => this.#reserve(order, stopping))) ??
      (this.#awaited.length > 0 ? await this.host.devicesAttached(this.#awaited, this.#isSlow, stopping) : undefined) ??
      (await untilProblem(volumes, (order) => this.#bind(order, stopping))) ??
      (volumes.length > 0 ? this.host.volumesBound(volumes, stopping) : undefined)
    );
  }

  /** Devices that cannot be returned now stay counted, and are reused or returned at the unit's next attempt. */
  async giveBack(unbound: readonly Pod[]): Promise<void> {
    const uids = new Set(unbound.map(({ uid }) => uid));
    const idle = this.#begun.filter(({ consumers }) => consumers.some(({ pod }) => uids.has(pod.uid)));
    await untilProblem(idle, async ({ claim, group, allocation, consumers }) => {
      if (claim.servesPod)
        return discardExtended(this.host.api, this.host.editor, claim, consumers[0]!.pod).then(() => undefined);
      // A group keeps its claim unless this commit allocated it, and bound none of those that it was for.
      if (group && allocation && consumers.every(({ pod }) => uids.has(pod.uid))) uids.add(group.uid);
      await this.host.editor.edit('resourceClaim', { ...claim, object: undefined }, returnDevices(uids));
      return undefined;
    });
  }

  async #reserve(planned: DeviceOrder, stopping: AbortSignal): Promise<string | undefined> {
    const begin = (claim: DeviceClaim): void => void this.#begun.push({ ...planned, claim });
    const isNew = planned.claim.servesPod !== undefined && planned.claim.resourceVersion === '';
    if (!isNew) begin(planned.claim);
    const order = isNew ? await createExtended(this.host.api, planned, begin) : planned;
    if (typeof order === 'string') return order;
    const step = reserveDevices(order, () => this.host.isContested(planned.claim));
    let status: unknown;
    const problem = await this.#edit(
      'resourceClaim',
      planned.claim,
      order.claim,
      (object) => step(({ status } = object)),
      stopping,
    );
    const waits = attachmentOf(fields(status)) !== true;
    this.#isSlow ||= waits;
    if (waits || isNew) this.#awaited.push(order.claim);
    return problem;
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
