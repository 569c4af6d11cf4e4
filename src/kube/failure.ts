import type { Failure } from './api.js';

/** What went wrong, less any later lines: there a parser quotes its input, which may hold a credential. */
export function firstLineOf(error: unknown): string {
  // A host with several addresses fails with one error for each, and no message of its own.
  if (error instanceof AggregateError && error.errors.length > 0) return firstLineOf(error.errors[0]);
  const text = error instanceof Error ? error.message : String(error);
  return text.trim().split('\n', 1)[0]!.replace(/:$/, '') || 'no reason given';
}

export function noReply(message: string): Failure {
  return { ok: false, status: 0, message };
}
