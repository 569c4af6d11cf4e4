// What a failed call means, and how to find out what it did.
import type { Api, Failure, Target } from '../../kube/api.js';
import type { Pod } from '../../model/types.js';
import { sleep } from '../../runtime/clock.js';
import { backoffMs } from '../../util/backoff.js';
import type { Context } from './context.js';

/** How often a call that is not worth a long wait is tried, while the API server otherwise works. */
export const FEW_TRIES = 5;
/** After this many failures in a row, the rest of a batch waits for the backoff. */
export const FAILURES_BEFORE_PAUSE = 32;

export const retryDelayMs = (failures: number): number => backoffMs(failures, 100, 5000);

export const isThrottled = ({ status }: Failure): boolean => status === 429;
/** Whether the same call may succeed later. A 401 counts, because the token is about to be renewed. */
export const isTransient = ({ status }: Failure): boolean =>
  status < 400 || status >= 500 || status === 401 || status === 408 || status === 429;
/** Whether the object has been deleted, or has changed since the caller read it. */
export const isOutdated = ({ status }: Failure): boolean => status === 404 || status === 409;
/** Whether the client or a proxy stopped waiting. The server may still apply the write. */
export const isTimeout = ({ status }: Failure): boolean => status === 0 || status === 408 || status === 504;

export const podTarget = ({ namespace, name }: Pod): Target => ({ kind: 'pod', namespace, name });
export const podName = ({ namespace, name }: Pod): string => `${namespace}/${name}`;

/** What a fresh read shows of one pod. A pod with the same name and another UID counts as `gone`. */
export type PodRead =
  | { readonly ok: true; readonly gone: boolean; readonly terminating: boolean; readonly node: string | undefined }
  | Failure;

const GONE: PodRead = { ok: true, gone: true, terminating: false, node: undefined };

export async function readPod(api: Api, pod: Pod): Promise<PodRead> {
  const reply = await api.get(podTarget(pod));
  if (!reply.ok) return reply.status === 404 ? GONE : reply;
  const { metadata, spec } = reply.value;
  if (metadata.uid !== pod.uid) return GONE;
  const node = (spec as { nodeName?: string } | undefined)?.nodeName || undefined;
  return { ok: true, gone: false, terminating: Boolean(metadata.deletionTimestamp), node };
}

export interface RetryBatch<T> {
  readonly items: readonly T[];
  /** Resolves with a failure if the item is to be tried again. */
  readonly call: (item: T) => Promise<Failure | undefined>;
  /** A pod to read after a pass with no success, to tell a failing call from a failing API server. */
  readonly canary: Pod;
  /** How many passes may fail in a row. Those lost to throttling or to an outage are not counted. */
  readonly tries: number;
  /** True once the remaining items no longer matter. */
  readonly cancelled?: () => boolean;
  readonly urgent?: boolean;
}

/** Makes an idempotent call for each item, in passes with a backoff. Resolves with the last failure if it gave up. */
export async function persist<T>(context: Context, batch: RetryBatch<T>): Promise<Failure | undefined> {
  let left = batch.items;
  let idlePasses = 0;
  let tries = 0;
  for (;;) {
    const failed: T[] = [];
    const skipped: T[] = [];
    const failures: Failure[] = [];
    let streak = 0;
    const attempt = async (item: T): Promise<void> => {
      const failure = await batch.call(item);
      streak = failure ? streak + 1 : 0;
      if (!failure) return;
      failed.push(item);
      failures.push(failure);
    };
    const paused = (): boolean => streak >= FAILURES_BEFORE_PAUSE || batch.cancelled?.() === true;
    await context.window.each(left, (item) => (paused() ? void skipped.push(item) : attempt(item)), batch.urgent);
    if (failed.length === 0 || batch.cancelled?.()) return undefined;

    const fault = failures.find((failure) => !isThrottled(failure));
    if (failed.length + skipped.length < left.length) idlePasses = tries = 0;
    else if (fault && (await readPod(context.api, batch.canary)).ok) tries++;
    if (fault && tries >= (context.stopping.aborted ? FEW_TRIES : batch.tries)) return fault;

    const pauseMs = failures.reduce((most, { retryAfterMs = 0 }) => Math.max(most, retryAfterMs), 0);
    await sleep(context.clock, Math.max(pauseMs, retryDelayMs(idlePasses++)));
    left = skipped.concat(failed);
  }
}
