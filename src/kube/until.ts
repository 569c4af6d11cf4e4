/** Waits to be woken, or for the signal. `arrange` returns a cancel. */
export function until(signal: AbortSignal, arrange: (wake: () => void) => () => void): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const wake = (): void => {
      cancel();
      signal.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = arrange(wake);
    signal.addEventListener('abort', wake);
  });
}
