import type { Api } from '../../../kube/api.js';
import type { Stored } from '../../../model/claims/stored.js';
import { type ApiObject, KINDS } from '../../../model/kinds.js';
import { type Clock, sleep } from '../../../runtime/clock.js';
import { retryDelayMs, FEW_TRIES, isThrottled, isTransient } from '../calls.js';

export type EditedKind = 'resourceClaim' | 'volume' | 'volumeClaim';

export interface Write {
  readonly object: ApiObject;
  readonly subresource?: 'status';
  /** It takes a device or a volume, so one that goes unanswered must stay counted. */
  readonly takes?: boolean;
}

/** Given the object as it is: the next write, why it cannot be put right, or undefined once it is right. */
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
  readonly #lines = new Map<string, { last: Promise<unknown>; object: ApiObject | undefined }>();

  constructor(
    private readonly api: Api,
    private readonly clock: Clock,
    /** Told of each version that a reply shows. */
    private readonly learn: (kind: EditedKind, object: ApiObject) => void,
  ) {}

  edit(kind: EditedKind, target: Stored, step: Step, stopping?: AbortSignal): Promise<Edited> {
    const line = this.#lines.get(target.uid) ?? { last: Promise.resolve(), object: target.object };
    const edited = line.last.then(() => this.#run(kind, target, step, line, stopping));
    const last: Promise<unknown> = edited.then(() => line.last === last && this.#lines.delete(target.uid));
    line.last = last;
    this.#lines.set(target.uid, line);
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
      // A remembered version will do for a write, which the server checks, but not for a conclusion.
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
