// Turns the files and flags of `simulate` or `replay` into a cluster to run.
import { pipeline } from 'node:stream';
import { getHeapStatistics } from 'node:v8';
import type { ClusterOptions } from '../../embedded.js';
import type { ApiObject } from '../../model/kinds.js';
import { type Log, silentLog } from '../../runtime/log.js';
import { textDecoder } from '../../runtime/text.js';
import { ManifestReader, NotManifests } from '../../sim/input/manifests.js';
import { Sharing } from '../../sim/input/slim.js';
import { loadConfig } from '../config/load.js';
import { UsageError } from '../errors.js';
import type { OfflineFlags } from '../offline.js';
import { printable, type Progress } from '../terminal.js';
import { filesIn, readChunks, sourceOf } from './files.js';

/** Adds to `notes` what it leaves out. */
export async function readSetup(flags: OfflineFlags, notes: string[]): Promise<Omit<ClusterOptions, 'objects'>> {
  if (flags.like !== undefined && flags.addNodes === undefined) throw new UsageError('--like needs --add-nodes');
  const note: Log['info'] = (message, fields = {}) =>
    notes.push([flags.config, message, ...Object.values(fields)].join(': '));
  const config = flags.config ? await loadConfig(flags.config, { ...silentLog, info: note }) : undefined;
  if (config?.extenders.length) notes.push(`${flags.config}: extenders are not called in a simulation`);
  return {
    settings: config?.settings,
    kubernetesMinor: flags.emulatedVersion,
    addNodes: flags.addNodes === undefined ? undefined : { count: flags.addNodes, like: flags.like },
  };
}

/** What a pod takes from the start of a simulation to its end, and what the rest of the process needs. */
const HEAP_BYTES = { perObject: 3072, other: 96 * 2 ** 20 };
const OBJECTS_MAX = 1_000_000;

export async function readObjects(
  inputs: readonly string[],
  notes: string[],
  progress: Progress,
): Promise<ApiObject[]> {
  const heap = getHeapStatistics().heap_size_limit;
  const most = Math.min(OBJECTS_MAX, Math.floor((heap - HEAP_BYTES.other) / HEAP_BYTES.perObject / 1000) * 1000);
  const advice =
    most < OBJECTS_MAX
      ? ` for a heap of ${Math.round(heap / 2 ** 20)} MiB; NODE_OPTIONS=--max-old-space-size=MIB raises it`
      : '';
  const objects: ApiObject[] = [];
  const sharing = new Sharing();
  for await (const { path, wasNamed } of filesIn(inputs)) {
    const source = sourceOf(path);
    const keep = (object: ApiObject): void => {
      if (objects.push(object) > most)
        throw new Error(`${source}: the input has more objects than the limit of ${most}${advice}`);
    };
    const reader = new ManifestReader(source, keep, sharing);
    try {
      const decoder = textDecoder();
      // A failure to read also ends the decoder, and is thrown from there.
      pipeline(readChunks(path), decoder, () => {});
      for await (const text of decoder as AsyncIterable<string>) {
        progress.show(`Reading ${printable(source)}: ${objects.length} objects`);
        reader.write(text);
      }
      reader.end();
    } catch (error) {
      if (wasNamed || !(error instanceof NotManifests)) throw error;
      notes.push(`skipped ${source}, which holds no Kubernetes object`);
    }
  }
  if (objects.length === 0) throw new Error(`${inputs.join(', ')}: the input holds no Kubernetes object`);
  return objects;
}
