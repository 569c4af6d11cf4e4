/** A mistake on the command line. It exits 2, and any other error exits 1. */
export class UsageError extends Error {}

export const DURATION_WANTED = 'must be a duration with a unit, such as 15s or 1m30s';

/** What went wrong, on one line and with no stack. */
export function causeOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/\s*[\p{Cc}\u2028\u2029]+\s*/gu, ' ').trim();
}
