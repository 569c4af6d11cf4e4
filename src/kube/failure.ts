import type { Failure } from './api.js';

/** The first line of what went wrong. */
export function causeOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError && error.errors.length > 0) return causeOf(error.errors[0]);
  const text = error instanceof Error ? error.message : String(error);
  return text.trim().split('\n', 1)[0]!.replace(/:$/, '') || 'no reason given';
}

export function noReply(message: string): Failure {
  return { ok: false, status: 0, message };
}
