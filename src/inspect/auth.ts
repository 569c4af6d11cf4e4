// Delegated authentication and authorisation: the API server says who a caller is and what it may read.
import { createHash } from 'node:crypto';
import type { Api } from '../kube/api.js';
import { KINDS } from '../model/kinds.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';

export interface User {
  readonly username: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

export interface Caller {
  /** Who a client certificate names, or `untrusted` if the client authority did not sign it. */
  readonly certified: User | 'untrusted' | undefined;
  readonly token: string | undefined;
}

export interface GateOptions {
  /** Without one, a token counts for nothing. */
  readonly authenticator: Api | undefined;
  /** Without one, only the open paths and `system:masters` are let through. */
  readonly authorizer: Api | undefined;
  /** Each may end in `*`. */
  readonly openPaths: readonly string[];
  readonly tokenTtlMs: number;
  readonly allowedTtlMs: number;
  readonly deniedTtlMs: number;
}

const ANONYMOUS: User = { username: 'system:anonymous', groups: ['system:unauthenticated'] };
const REMEMBERED_MAX = 1000;

interface ReviewStatus {
  readonly authenticated?: boolean;
  readonly user?: User;
  readonly allowed?: boolean;
}

export class Gate {
  /** Oldest first, under a digest of the question, so that no token is kept. */
  private readonly answers = new Map<string, { status: ReviewStatus; expiresAt: number }>();

  constructor(
    private readonly clock: Clock,
    private readonly log: Log,
    private readonly options: GateOptions,
  ) {}

  /** The HTTP status that a GET of `path` has earned. */
  async check(path: string, caller: Caller): Promise<200 | 401 | 403 | 500> {
    const { openPaths, authorizer, allowedTtlMs, deniedTtlMs } = this.options;
    if (openPaths.some((open) => (open.endsWith('*') ? path.startsWith(open.slice(0, -1)) : path === open))) return 200;

    const user = await this.identify(caller);
    if (!user) return 401;
    if (user.groups?.includes('system:masters')) return 200;
    if (!authorizer) return 403;

    const { username, uid, groups, extra } = user;
    const spec = { user: username, uid, groups, extra, nonResourceAttributes: { path, verb: 'get' } };
    const ttlMs = ({ allowed }: ReviewStatus): number => (allowed ? allowedTtlMs : deniedTtlMs);
    const status = await this.review(authorizer, 'accessReview', spec, ttlMs);
    return !status ? 500 : status.allowed ? 200 : 403;
  }

  private async identify({ certified, token }: Caller): Promise<User | undefined> {
    const { authenticator, tokenTtlMs } = this.options;
    if (typeof certified === 'object') return certified;
    if (!token || !authenticator) return certified ? undefined : ANONYMOUS;
    const status = await this.review(authenticator, 'tokenReview', { token }, () => tokenTtlMs);
    return status?.authenticated ? status.user : undefined;
  }

  /** Undefined if the API server gave no answer. */
  private async review(
    api: Api,
    kind: 'tokenReview' | 'accessReview',
    spec: object,
    ttlMs: (status: ReviewStatus) => number,
  ): Promise<ReviewStatus | undefined> {
    const key = createHash('sha256').update(JSON.stringify(spec)).digest('base64');
    const known = this.answers.get(key);
    if (known && known.expiresAt > this.clock.now()) return known.status;

    const type = { apiVersion: KINDS[kind].apiVersions[0], kind: KINDS[kind].kind };
    const reply = await api.create(kind, { ...type, metadata: { name: '' }, spec });
    if (!reply.ok) {
      this.log.error('Cannot check a caller of the secure port', { review: type.kind, err: reply.message });
      return undefined;
    }
    const status = (reply.value.status ?? {}) as ReviewStatus;
    this.answers.delete(key);
    this.answers.set(key, { status, expiresAt: this.clock.now() + ttlMs(status) });
    if (this.answers.size > REMEMBERED_MAX) this.answers.delete(this.answers.keys().next().value!);
    return status;
  }
}
