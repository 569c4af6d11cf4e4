import type { Api, WatchSink } from '../kube/api.js';
import type { ApiObject, Kind } from '../model/kinds.js';
import { fields, list } from '../model/raw.js';

export const CLAIM_KINDS: readonly Kind[] = ['resourceClaim', 'volume', 'volumeClaim'];

interface Pretence {
  readonly kind: Kind;
  readonly object: ApiObject;
}

/** The UIDs of the pods that devices are reserved for, or of the claim that a volume is meant for. */
function beneficiaries({ spec, status }: ApiObject): string[] {
  return [...list(fields(status).reservedFor), fields(spec).claimRef].flatMap((one) => {
    const { uid } = fields(one);
    return typeof uid === 'string' ? [uid] : [];
  });
}

/** Shows a dry run its own writes to claims and volumes, so that it gives no device or volume twice. */
export class PretendedClaims {
  readonly sinks = new Map<Kind, WatchSink>();
  readonly #byUid = new Map<string | undefined, Pretence>();
  /** From a beneficiary's UID to the UIDs of the objects that were written for it. */
  readonly #writtenFor = new Map<string | undefined, Set<string | undefined>>();

  constructor(private readonly api: Api) {}

  get(uid: string | undefined): ApiObject | undefined {
    return this.#byUid.get(uid)?.object;
  }

  write(kind: Kind, object: ApiObject): void {
    const { uid } = object.metadata;
    this.#byUid.set(uid, { kind, object });
    for (const other of beneficiaries(object))
      this.#writtenFor.set(other, (this.#writtenFor.get(other) ?? new Set<string | undefined>()).add(uid));
    this.sinks.get(kind)?.changed(object);
  }

  /** The real cluster has settled this object, so what was pretended of it, or for it, ends. */
  overtaken(uid: string | undefined): void {
    this.#byUid.delete(uid);
    for (const written of this.#writtenFor.get(uid) ?? []) void this.#restore(written);
    this.#writtenFor.delete(uid);
  }

  /** A fresh list replaces the objects of its kind, and one of pods may hide that a beneficiary has gone. */
  relisting(listed: Kind): void {
    for (const [uid, { kind }] of this.#byUid) if (kind === listed) this.#byUid.delete(uid);
    if (listed !== 'pod') return;
    for (const uid of this.#byUid.keys()) void this.#restore(uid);
    this.#writtenFor.clear();
  }

  async #restore(uid: string | undefined): Promise<void> {
    const pretence = this.#byUid.get(uid);
    if (!pretence) return;
    const { namespace, name } = pretence.object.metadata;
    const reply = await this.api.get({ kind: pretence.kind, namespace, name });
    if ((!reply.ok && reply.status !== 404) || this.#byUid.get(uid) !== pretence) return;
    this.#byUid.delete(uid);
    if (reply.ok) this.sinks.get(pretence.kind)?.changed(reply.value);
    else this.sinks.get(pretence.kind)?.deleted(pretence.object);
  }
}
