import { type Kind, KINDS } from '../../model/kinds.js';
import { quote } from '../../model/raw.js';
import type { Clock } from '../../runtime/clock.js';
import type { Reply } from '../api.js';
import type { Channel } from '../transport/channel.js';
import { noReply } from '../failure.js';
import { groupPath } from '../paths.js';
import { JSON_TYPE, jsonReply } from '../replies.js';

const POLL_MS = 10_000;
const TIMEOUT_MS = 30_000;

interface GroupList {
  readonly groups: readonly { readonly versions?: readonly { readonly groupVersion: string }[] }[];
}

interface ResourceList {
  readonly resources?: readonly { readonly name: string }[] | null;
}

interface VersionInfo {
  readonly minor?: string;
  /** Set from 1.32, and lower than `minor` on a server that runs as an older release. */
  readonly emulationMinor?: string;
  readonly gitVersion: string;
}

/** Which kinds the API server serves. Any user may ask, whereas reading CRDs takes a permission. */
export class Discovery {
  private readonly versions = new Map<Kind, string>();
  private readonly reads = new Map<string, Promise<Reply<unknown>>>();
  private readonly waiters = new Map<() => void, Kind>();
  private cancelPoll: (() => void) | undefined;

  constructor(
    private readonly channel: Channel,
    private readonly clock: Clock,
  ) {}

  /** The apiVersion that last gave a list of the kind, or else the best one. */
  versionOf(kind: Kind): string {
    return this.versions.get(kind) ?? KINDS[kind].apiVersions[0]!;
  }

  listedAs(kind: Kind, apiVersion: string): void {
    this.versions.set(kind, apiVersion);
  }

  async serves(kind: Kind, apiVersion: string): Promise<Reply<boolean>> {
    const reply = await this.read<ResourceList>(groupPath(apiVersion), 'groupVersion');
    if (!reply.ok) return reply.status === 404 ? { ok: true, value: false } : reply;
    return { ok: true, value: reply.value.resources?.some(({ name }) => name === KINDS[kind].plural) === true };
  }

  /** The minor number of the Kubernetes that the server behaves as. */
  async serverMinor(): Promise<Reply<number>> {
    const reply = await this.read<VersionInfo>('/version', 'gitVersion');
    if (!reply.ok) return reply;
    const { emulationMinor, minor, gitVersion } = reply.value;
    // Hosted clusters add a suffix, as in `34+`.
    const value = parseInt(emulationMinor || minor || String(gitVersion).split('.')[1] || '', 10);
    return value > 0 ? { ok: true, value } : noReply(`the reply has no version: ${quote(gitVersion)}`);
  }

  /** Calls `wake` once the kind may have been installed. Returns a cancel. */
  whenServed(kind: Kind, wake: () => void): () => void {
    this.waiters.set(wake, kind);
    this.cancelPoll ??= this.clock.after(POLL_MS, () => void this.poll());
    return () => {
      this.waiters.delete(wake);
      if (this.waiters.size > 0) return;
      this.cancelPoll?.();
      this.cancelPoll = undefined;
    };
  }

  private async poll(): Promise<void> {
    const polling = this.cancelPoll;
    const reply = await this.read<GroupList>('/apis', 'groups');
    const groups = reply.ok && Array.isArray(reply.value.groups) ? (reply.value as GroupList).groups : [];
    const offered = new Set(groups.flatMap(({ versions }) => versions?.map((entry) => entry.groupVersion) ?? []));
    // Where discovery is closed to us, only another list can tell.
    const blind = !reply.ok && (reply.status === 403 || reply.status === 404);
    const checks = [...this.waiters].map(async ([wake, kind]) => {
      const candidates = KINDS[kind].apiVersions.filter((apiVersion) => offered.has(apiVersion));
      const answers = await Promise.all(candidates.map((apiVersion) => this.serves(kind, apiVersion)));
      if ((blind || answers.some((answer) => answer.ok && answer.value)) && this.waiters.delete(wake)) wake();
    });
    await Promise.all(checks);
    if (this.cancelPoll !== polling) return;
    this.cancelPoll = this.waiters.size > 0 ? this.clock.after(POLL_MS, () => void this.poll()) : undefined;
  }

  /** Kinds of one group that ask at the same time share a request. */
  private read<T>(path: string, required: string): Promise<Reply<T>> {
    let read = this.reads.get(path);
    if (!read) {
      read = this.channel.call({ method: 'GET', path, accept: JSON_TYPE, timeoutMs: TIMEOUT_MS }).then((response) => {
        this.reads.delete(path);
        return jsonReply(response, required);
      });
      this.reads.set(path, read);
    }
    return read as Promise<Reply<T>>;
  }
}
