import type { IncomingHttpHeaders } from 'node:http';
import type { Readable } from 'node:stream';

export interface Request {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly accept: string;
  readonly contentType?: string;
  readonly body?: string | Buffer;
  readonly timeoutMs: number;
  /** Asked at the last moment before sending. */
  readonly fence?: (() => boolean) | undefined;
  /** Drops the body of a successful response. */
  readonly discard?: boolean;
  /** Called when a successful response begins. Returns what takes its body, piece by piece. */
  readonly stream?: (contentType: string) => (chunk: Buffer) => void;
  readonly signal?: AbortSignal;
}

export interface Response {
  /** 0 if no whole response came. */
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
  /** Why the status is 0. */
  readonly error?: string;
}

export const FENCED = 'not sent, because this scheduler does not hold the lease';
export const CLOSED = 'the connection to the API server has been closed';
const EMPTY = Buffer.alloc(0);

export const succeeded = (status: number): boolean => status >= 200 && status < 300;
export const unanswered = (error: string): Response => ({ status: 0, headers: {}, body: EMPTY, error });

/** One attempt at a request, over either version of HTTP. It settles once. */
export class Exchange {
  settled = false;
  /** The server is known not to have acted on the request, so another attempt is safe. */
  unprocessed = false;
  waitedMs = 0;
  /** Set by whoever carries the request, to stop it. */
  abort: (() => void) | undefined;
  private status = 0;
  private headers: IncomingHttpHeaders | undefined;
  private chunks: Buffer[] | undefined;

  constructor(
    readonly request: Request,
    private readonly done: (exchange: Exchange, response: Response) => void,
  ) {}

  /** False, with the exchange settled, if the request must not go on the wire. */
  clearedToSend(): boolean {
    if (this.request.fence?.() === false) this.fail(FENCED);
    return !this.settled;
  }

  receive(status: number, headers: IncomingHttpHeaders, body: Readable): void {
    this.status = status;
    this.headers = headers;
    const { discard, stream } = this.request;
    if (this.settled || (succeeded(status) && discard)) {
      body.resume();
    } else if (succeeded(status) && stream) {
      const take = stream(headers['content-type'] ?? '');
      body.on('data', (chunk: Buffer) => this.settled || take(chunk));
    } else {
      const chunks: Buffer[] = (this.chunks = []);
      body.on('data', (chunk: Buffer) => chunks.push(chunk));
    }
  }

  finish(): void {
    const { status, headers, chunks } = this;
    if (!headers) return this.fail('the connection closed before a reply');
    this.settle({ status, headers, body: chunks ? Buffer.concat(chunks) : EMPTY });
  }

  fail(error: string): void {
    if (this.settled) return;
    this.settle(unanswered(error));
    this.abort?.();
  }

  private settle(response: Response): void {
    if (this.settled) return;
    this.settled = true;
    this.chunks = undefined;
    this.done(this, response);
  }
}
