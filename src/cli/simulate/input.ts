// Turns the files and flags of `simulate` or `replay` into a cluster to run.
import type { ClusterOptions } from '../../embedded.js';
import type { ApiObject } from '../../model/kinds.js';
import { type Log, silentLog } from '../../runtime/log.js';
import { NotManifests, parseManifests } from '../../sim/input/manifests.js';
import { loadConfig } from '../config/load.js';
import { UsageError } from '../errors.js';
import type { OfflineFlags } from '../offline.js';
import { printable, type Progress } from '../terminal.js';
import { readInputs } from './files.js';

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

export async function readObjects(
  inputs: readonly string[],
  notes: string[],
  progress: Progress,
): Promise<ApiObject[]> {
  const files: ApiObject[][] = [];
  for await (const { source, bytes, wasNamed } of readInputs(inputs)) {
    progress.show(`Reading ${printable(source)}`);
    try {
      files.push(parseManifests(bytes, source));
    } catch (error) {
      if (wasNamed || !(error instanceof NotManifests)) throw error;
      notes.push(`skipped ${source}, which holds no Kubernetes object`);
    }
  }
  const objects = files.flat();
  if (objects.length === 0) throw new Error(`${inputs.join(', ')}: the input holds no Kubernetes object`);
  return objects;
}
