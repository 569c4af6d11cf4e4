// Turns HTTP responses into replies.
import type { Failure, Reply } from './api.js';
import { type Response, succeeded } from './transport/exchange.js';
import { firstLineOf, noReply } from './failure.js';
import { decodeStatus, PROTOBUF } from './protobuf/codec.js';

export const JSON_TYPE = 'application/json';
export const PROTOBUF_OR_JSON = `${PROTOBUF},${JSON_TYPE}`;
const RETRY_AFTER_MAX_MS = 300_000;
const MESSAGE_MAX = 2048;
const DONE: Reply<void> = { ok: true, value: undefined };

export interface ApiStatus {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
}

export const isProtobuf = (contentType: string | undefined): boolean => contentType?.startsWith(PROTOBUF) === true;

export function retryAfterMs({ retryAfter }: Response): number | undefined {
  const seconds = Number(retryAfter || NaN);
  return seconds >= 0 ? Math.min(seconds * 1000, RETRY_AFTER_MAX_MS) : undefined;
}

/** A webhook may answer 429 for one tenant's pods, which says nothing of the server and must not slow the others. */
export const shedsLoad = ({ status, body }: Response): boolean => status === 429 && !body.includes('admission webhook');

export function describeStatus({ reason, message }: ApiStatus): string {
  return [reason, message].filter(Boolean).join(': ').slice(0, MESSAGE_MAX);
}

export function failureOf(response: Response): Failure {
  const { status, contentType, body, error } = response;
  if (error !== undefined) return noReply(error);
  let message: string;
  try {
    const binary = isProtobuf(contentType);
    message = describeStatus(binary ? decodeStatus(body) : (JSON.parse(body.toString()) as ApiStatus));
  } catch {
    // Gateways and load balancers answer in plain text or HTML.
    message = body.toString('utf8', 0, 200).replace(/\s+/g, ' ').trim();
  }
  return { ok: false, status, message: message || `HTTP ${status}`, retryAfterMs: retryAfterMs(response) };
}

export function emptyReply(response: Response): Reply<void> {
  return succeeded(response.status) ? DONE : failureOf(response);
}

/** Every object and list has `metadata`. Discovery documents do not. */
export function jsonReply<T>(response: Response, required = 'metadata'): Reply<T> {
  if (!succeeded(response.status)) return failureOf(response);
  try {
    const value = JSON.parse(response.body.toString()) as Record<string, unknown> | null;
    if (!value?.[required]) throw new Error(`it has no ${required}`);
    return { ok: true, value: value as T };
  } catch (error) {
    return noReply(`the reply is damaged: ${firstLineOf(error)}`);
  }
}
