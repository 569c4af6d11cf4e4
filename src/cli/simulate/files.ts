import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { INPUT_BYTES_MAX, tooLarge } from '../../sim/input/manifests.js';

export interface InputFile {
  readonly source: string;
  readonly bytes: Uint8Array;
  /** False if it was found in a directory. */
  readonly wasNamed: boolean;
}

/** Reads files, directories and `-` in the order given. The limit on size is for all of them together. */
export async function* readInputs(inputs: readonly string[]): AsyncIterable<InputFile> {
  let bytesLeft = INPUT_BYTES_MAX;
  let path = '';
  try {
    for (const input of inputs) {
      path = input;
      for (path of path === '-' ? [path] : await filesAt(path)) {
        const source = path === '-' ? 'standard input' : path;
        if (path !== '-' && (await stat(path)).size > bytesLeft) throw tooLarge(source);
        const chunks: Buffer[] = [];
        // A pipe has no size to check beforehand.
        for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
          if ((bytesLeft -= chunk.length) < 0) throw tooLarge(source);
          chunks.push(chunk);
        }
        yield { source, bytes: Buffer.concat(chunks), wasNamed: path === input };
      }
    }
  } catch (error) {
    const [, cause] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    throw cause ? new Error(`${path}: ${cause}`, { cause: error }) : error;
  }
}

async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const files = await manifestsUnder(path);
  if (files.length === 0) throw new Error(`${path}: the directory holds no .yaml, .yml or .json file`);
  return files.sort();
}

/** Leaves out hidden entries, and follows no link to a directory, which could loop. */
async function manifestsUnder(directory: string): Promise<string[]> {
  const files: string[][] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.name.startsWith('.')) continue;
    const path = join(directory, entry.name);
    if (entry.isDirectory()) files.push(await manifestsUnder(path));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) files.push([path]);
  }
  return files.flat();
}
