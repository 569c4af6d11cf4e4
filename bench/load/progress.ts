const INTERVAL_MS = process.stderr.isTTY ? 200 : 5000;
const CLEAR_LINE = process.stderr.isTTY ? '\r\x1b[K' : '';
let shownAt = 0;

// Ctrl-C also ends a `tee` that reads this, and a hang-up takes the terminal. The clean-up must outlive both.
process.stderr.on('error', () => {});

export function say(line: string): void {
  shownAt = performance.now();
  process.stderr.write(`${CLEAR_LINE}${line}\n`);
}

/** Rewrites one line of a terminal. In a log, it adds a line now and then. */
export function showProgress(line: string): void {
  if (performance.now() - shownAt < INTERVAL_MS) return;
  shownAt = performance.now();
  process.stderr.write(process.stderr.isTTY ? CLEAR_LINE + line : `${line}\n`);
}
