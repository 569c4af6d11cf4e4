import type { Api } from '../../../kube/api.js';
import type { Stored } from '../../../model/claims/stored.js';
import { type ApiObject, KINDS } from '../../../model/kinds.js';
import { type Clock, sleep } from '../../../runtime/clock.js';
import { retryDelayMs, FEW_TRIES, isThrottled, isTransient } from '../calls.js';

export type EditedKind = 'resourceClaim' | 'volume' | 'volumeClaim';

export interface Write {
  readonly object: ApiObject;
  readonly subresource?: 'status';
  /** Set if the write takes a device or a volume, which must stay counted as taken if no reply comes. */
  readonly takes?: boolean;
}

/** Given the current object, returns the next write, an error message, or undefined if nothing is left to do. */
export type Step = (object: ApiObject) => Write | string | undefined;

export interface Edited {
  readonly problem: string | undefined;
  /** The version of the object that an unanswered write may yet replace. */
  readonly doubt: string | undefined;
}

const MAX_CONFLICTS = 16;

/** Changes claims and volumes by compare-and-swap, so that a lost reply or a rival writer can do no harm. */
export class Editor {
  /** Edits of one object take turns, and hand on its newest version, so that they do not conflict with one another. */
  readonly #chains = new Map<string, { last: Promise<unknown>; object: ApiObject | undefined }>();

  constructor(
    private readonly api: Api,
    private readonly clock: Clock,
    /** Told of each version that a reply shows. */
    private readonly learn: (kind: EditedKind, object: ApiObject) => void,
  ) {}

  edit(kind: EditedKind, target: Stored, step: Step, stopping?: AbortSignal): Promise<Edited> {
    const chain = this.#chains.get(target.uid) ?? { last: Promise.resolve(), object: target.object };
    const edited = chain.last.then(() => this.#run(kind, target, step, chain, stopping));
    const last: Promise<unknown> = edited.then(() => chain.last === last && this.#chains.delete(target.uid));
    chain.last = last;
    this.#chains.set(target.uid, chain);
    return last.then(() => edited);
  }

  async #run(
    kind: EditedKind,
    { namespace, name, uid }: Stored,
    step: Step,
    known: { object: ApiObject | undefined },
    stopping: AbortSignal | undefined,
  ): Promise<Edited> {
    const subject = `${KINDS[kind].kind.toLowerCase()} "${name}"`;
    let doubt: string | undefined;
    let isFresh = false;
    for (let failures = 0, conflicts = 0, pauses = 0; !stopping?.aborted;) {
      const { object } = known;
      const next = object && step(object);
      const write = typeof next === 'object' ? next : undefined;
      // A cached version is enough for a write, which the server checks. Finishing needs a fresh one.
      if (isFresh && !write) return { problem: next === undefined ? undefined : `${subject} ${next as string}`, doubt };

      const reply = await (write
        ? this.api.update(kind, write.object, write.subresource && { subresource: write.subresource })
        : this.api.get({ kind, namespace, name }));
      if (reply.ok ? reply.value.metadata.uid !== uid : reply.status === 404) {
        known.object = undefined;
        return { problem: `${subject} was deleted`, doubt };
      }
      isFresh = reply.ok;
      known.object = reply.ok ? reply.value : undefined;
      if (reply.ok) {
        this.learn(kind, reply.value);
        if (reply.value.metadata.resourceVersion !== doubt) doubt = undefined;
        // A webhook that undoes the change would otherwise keep this going for ever.
        if (write && ++conflicts > MAX_CONFLICTS) return { problem: `${subject} does not keep what is written`, doubt };
        continue;
      }
      if (reply.status === 409 && ++conflicts < MAX_CONFLICTS) continue;
      const throttled = isThrottled(reply);
      if (write?.takes && isTransient(reply) && !throttled) doubt = write.object.metadata.resourceVersion;
      if (!isTransient(reply) || (!throttled && ++failures >= FEW_TRIES))
        return { problem: `${subject} cannot be ${write ? 'updated' : 'read'}: ${reply.message}`, doubt };
      await sleep(this.clock, Math.max(retryDelayMs(pauses++), reply.retryAfterMs ?? 0));
    }
    return { problem: 'tutti is stopping', doubt };
  }
}
