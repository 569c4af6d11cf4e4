/** A mistake on the command line. It exits 2, and any other error exits 1. */
export class UsageError extends Error {}

/** What went wrong, on one line and with no stack. */
export function causeOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return message.replace(/\s*[\p{Cc}\u2028\u2029]+\s*/gu, ' ').trim();
}
