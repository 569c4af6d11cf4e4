// Output for people, shared by the commands that print a result.
import { pipeline } from 'node:stream/promises';

const PROGRESS_INTERVAL_MS = 200;

export const wantsColour = (): boolean => process.stdout.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';

/** Names and messages come from users, and must not steer the terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, '\uFFFD');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export async function print(lines: Iterable<string>): Promise<void> {
  function* chunks(): Iterable<string> {
    let chunk = '';
    for (const line of lines) {
      chunk += `${line}\n`;
      if (chunk.length < 65_536) continue;
      yield chunk;
      chunk = '';
    }
    yield chunk;
  }
  await pipeline(chunks(), process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    // A reader such as `head` has seen enough.
    if (error.code !== 'EPIPE') throw error;
  });
}

/** For what is said beside a result, so that a pipe gets the result alone. */
export function warn(lines: readonly string[]): void {
  for (const line of lines) process.stderr.write(`${printable(line)}\n`);
}

/** Columns as kubectl prints them. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widthOf = (column: number): number => cells.reduce((most, row) => Math.max(most, row[column]!.length), 0);
  const widths = cells[0]!.map((_, column, { length }) => (column < length - 1 ? widthOf(column) : 0));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]!))
      .join('   ')
      .trimEnd(),
  );
}

export interface Progress {
  show(text: string): void;
  clear(): void;
}

export function progressLine(): Progress {
  const { stderr } = process;
  const wanted = stderr.isTTY && process.env.TERM !== 'dumb';
  let shownAt = -Infinity;
  const draw = (text: string): void =>
    void (wanted && stderr.write(`\r\x1b[K${text.slice(0, (stderr.columns || 80) - 1)}`));
  return {
    show(text) {
      if (performance.now() - shownAt < PROGRESS_INTERVAL_MS) return;
      shownAt = performance.now();
      draw(text);
    },
    clear: () => draw(''),
  };
}
