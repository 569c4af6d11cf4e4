import type { Engine } from '../engine/engine.js';
import { Tally } from '../engine/tally.js';
import type { HostPort } from '../model/types.js';
import type { LedgerListener } from './ledger.js';
import type { PodInfo } from './nodes.js';

const EVERY_ADDRESS = '0.0.0.0';

/** The nodes on which each host port is taken. */
export class HostPorts implements LedgerListener {
  readonly #engine: Engine;
  /** By protocol and port, then by address. */
  readonly #taken = new Map<string, Map<string, Tally>>();

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  clashing({ protocol, port, ip }: HostPort): Tally[] {
    const byAddress = [...(this.#taken.get(`${protocol}/${port}`) ?? [])];
    return byAddress
      .filter(([other]) => ip === other || ip === EVERY_ADDRESS || other === EVERY_ADDRESS)
      .map(([, tally]) => tally);
  }

  charged({ pod, nodeInfo }: PodInfo, sign: 1 | -1): void {
    for (const { protocol, port, ip } of pod.shape.ports) {
      const key = `${protocol}/${port}`;
      const byAddress = this.#taken.get(key) ?? new Map<string, Tally>();
      const tally = byAddress.get(ip) ?? new Tally(this.#engine.heap);
      this.#taken.set(key, byAddress.set(ip, tally));
      tally.add(nodeInfo.slot, sign);
      if (tally.length > 0) continue;
      tally.free();
      byAddress.delete(ip);
      if (byAddress.size === 0) this.#taken.delete(key);
    }
  }
}
