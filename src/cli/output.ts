// Results for programs and browsers.
import { writeFile } from 'node:fs/promises';
import { causeOf } from './errors.js';

export async function writePage(file: string, html: string): Promise<void> {
  await writeFile(file, html).catch((cause: unknown) => {
    throw new Error(`cannot write --html ${file}: ${causeOf(cause)}`, { cause });
  });
}

/** One line for each item, so that a million of them need no single string. */
export function* jsonLines(report: object): Iterable<string> {
  const fields: [string, unknown][] = Object.entries(report);
  yield '{';
  for (const [index, [key, value]] of fields.entries()) {
    const comma = index < fields.length - 1 ? ',' : '';
    if (Array.isArray(value) && value.length > 0) {
      yield `  "${key}": [`;
      for (const [at, item] of value.entries()) yield `    ${JSON.stringify(item)}${at < value.length - 1 ? ',' : ''}`;
      yield `  ]${comma}`;
    } else {
      yield `  "${key}": ${JSON.stringify(value)}${comma}`;
    }
  }
  yield '}';
}
