import type { PastUse } from '../cache/quota/past-use.js';
import type { Target } from '../kube/api.js';
import { fields, text } from '../model/raw.js';
import type { Effects } from './effects.js';

const KEY = 'usage.json';
/** A change is written this soon, and then not again for a twentieth of the half-life, within these bounds. */
const SOONEST_MS = 1000;
const LONGEST_GAP_MS = 600_000;
const LANE = { lane: 'report' } as const;

/** Keeps the queues' past use in a ConfigMap, for the next leader. */
export class UsageRecord {
  readonly #effects: Effects;
  readonly #pastUse: PastUse;
  readonly #target: Target;
  #writtenVersion = 0;
  #nextAt = 0;
  #busy = false;
  #complained = false;

  constructor(effects: Effects, pastUse: PastUse, place: Omit<Target, 'kind'>) {
    this.#effects = effects;
    this.#pastUse = pastUse;
    this.#target = { kind: 'configMap', ...place };
  }

  async read(): Promise<void> {
    const reply = await this.#effects.api.get(this.#target);
    try {
      if (reply.ok) this.#pastUse.restore(text(fields(reply.value.data)[KEY]) ?? '{}');
      else if (reply.status !== 404) throw new Error(reply.message);
    } catch (error) {
      this.#log('Cannot read past usage, so it starts from nothing', (error as Error).message);
    }
    this.#writtenVersion = this.#pastUse.version;
  }

  /** Call it in a leader's round. */
  review(): void {
    const { loop, clock } = this.#effects;
    if (this.#busy || this.#pastUse.version === this.#writtenVersion) return;
    this.#busy = true;
    loop.later(Math.max(SOONEST_MS, this.#nextAt - clock.now()), () => {
      this.#nextAt = clock.now() + Math.min(this.#pastUse.halfLifeMs / 20, LONGEST_GAP_MS);
      loop.after(this.write(), () => (this.#busy = false));
    });
  }

  async write(): Promise<void> {
    const { api } = this.#effects;
    const { version } = this.#pastUse;
    if (version === this.#writtenVersion) return;
    const { namespace, name } = this.#target;
    const object = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name },
      data: { [KEY]: this.#pastUse.encode() },
    };
    let reply = await api.update('configMap', object, LANE);
    if (!reply.ok && reply.status === 404) reply = await api.create('configMap', object, LANE);
    if (!reply.ok && !this.#complained) this.#log('Cannot save past usage', reply.message);
    this.#complained = !reply.ok;
    // A refusal lasts until a person acts, so it is tried again only with the next change.
    if (reply.ok || reply.status === 403) this.#writtenVersion = version;
  }

  #log(message: string, cause: string): void {
    this.#effects.log.error(message, { configMap: `${this.#target.namespace}/${this.#target.name}`, cause });
  }
}
