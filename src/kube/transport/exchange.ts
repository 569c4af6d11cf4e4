import type { Bytes } from './bytes.js';

/** Names are in lower case. */
export type Headers = readonly (readonly [name: string, value: Bytes])[];

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly accept: string;
  readonly contentType?: string;
  readonly body?: Bytes;
  readonly timeoutMs: number;
  /** Asked at the last moment before sending. */
  readonly fence?: (() => boolean) | undefined;
  /** Drops the body of a successful response. */
  readonly discard?: boolean;
  /** Called when a successful response begins. Returns what takes its body, piece by piece. */
  readonly stream?: (contentType: string | undefined) => (chunk: Buffer) => void;
  readonly signal?: AbortSignal;
}

export interface Head {
  /** 0 if no whole response came. */
  readonly status: number;
  readonly contentType?: string | undefined;
  readonly retryAfter?: string | undefined;
}

export interface Response extends Head {
  readonly body: Buffer;
  /** Why the status is 0. */
  readonly error?: string;
}

/**
 * Why the server is known not to have acted on a request, so that another attempt is safe. A `recycled` connection was
 * closed in good order after it had served others, as proxies do every so many requests.
 */
export type Unprocessed = 'refused' | 'recycled';

export const FENCED = 'not sent, because this scheduler does not hold the lease';
export const CLOSED = 'the connection to the API server has been closed';
const EMPTY = Buffer.alloc(0);

export const succeeded = (status: number): boolean => status >= 200 && status < 300;
export const unanswered = (error: string): Response => ({ status: 0, body: EMPTY, error });

/** One attempt at a request, over either version of HTTP. It settles once. */
export class Exchange {
  settled = false;
  unprocessed: Unprocessed | undefined;
  waitedMs = 0;
  /** Set by whoever carries the request, to stop it. */
  abort: (() => void) | undefined;
  #head: Head | undefined;
  #consume: ((chunk: Buffer) => void) | undefined;
  #chunks: Buffer[] | undefined;

  constructor(
    readonly request: Request,
    private readonly done: (exchange: Exchange, response: Response) => void,
  ) {}

  /** False, with the exchange settled, if the request must not go on the wire. */
  clearedToSend(): boolean {
    if (this.request.fence?.() === false) this.fail(FENCED);
    return !this.settled;
  }

  begin(head: Head): void {
    if (this.settled) return;
    this.#head = head;
    const { discard, stream } = this.request;
    if (!succeeded(head.status) || !(discard || stream)) this.#chunks = [];
    else this.#consume = stream?.(head.contentType);
  }

  take(chunk: Buffer): void {
    this.#chunks?.push(chunk);
    this.#consume?.(chunk);
  }

  finish(): void {
    if (!this.#head) return this.fail('the reply has no status');
    const { status, contentType, retryAfter } = this.#head;
    this.#settle({ status, contentType, retryAfter, body: this.#chunks ? Buffer.concat(this.#chunks) : EMPTY });
  }

  fail(error: string): void {
    if (this.settled) return;
    this.#settle(unanswered(error));
    this.abort?.();
  }

  #settle(response: Response): void {
    if (this.settled) return;
    this.settled = true;
    this.#chunks = this.#consume = undefined;
    this.done(this, response);
  }
}
