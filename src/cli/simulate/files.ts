import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';

export interface InputFile {
  readonly path: string;
  /** False if it was found in a directory. */
  readonly wasNamed: boolean;
}

export const sourceOf = (path: string): string => (path === '-' ? 'standard input' : path);

/** Words a system error as `path: no such file or directory`. */
function naming(path: string, error: unknown): unknown {
  const [, cause] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
  return cause ? new Error(`${path}: ${cause}`, { cause: error }) : error;
}

/** A file, or with `-` standard input. */
export async function* readChunks(path: string): AsyncIterable<Buffer> {
  try {
    yield* (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>;
  } catch (error) {
    throw naming(path, error);
  }
}

export async function readWhole(path: string, mostBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of readChunks(path)) {
    if ((size += chunk.length) > mostBytes)
      throw new Error(`${sourceOf(path)}: the input is larger than the limit of ${mostBytes / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The files that are named, those in directories, and `-`, in the order given. */
export async function* filesIn(inputs: readonly string[]): AsyncIterable<InputFile> {
  for (const input of inputs) {
    const paths =
      input === '-' ? [input] : await filesAt(input).catch((error: unknown) => Promise.reject(naming(input, error)));
    for (const path of paths) yield { path, wasNamed: path === input };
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
