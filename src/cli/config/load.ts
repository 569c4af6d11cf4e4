import { readFile } from 'node:fs/promises';
import type { Log } from '../../runtime/log.js';
import { decodeText } from '../../runtime/text.js';
import { causeOf } from '../errors.js';
import { CONFIG_TYPE, readConfig, type Config } from './config.js';

export type { Config };

async function parseYaml(text: string): Promise<unknown> {
  const { default: yaml } = await import('js-yaml');
  let documents: unknown[];
  try {
    documents = yaml.loadAll(text).filter((document) => document !== null && document !== undefined);
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    throw new Error(`${error.reason} at line ${error.mark.line + 1}, column ${error.mark.column + 1}`, {
      cause: error,
    });
  }
  if (documents.length !== 1) throw new Error(`must hold one ${CONFIG_TYPE.kind}, not ${documents.length} documents`);
  return documents[0];
}

async function parse(text: string): Promise<unknown> {
  try {
    return JSON.parse(text);
  } catch {
    // JSON is YAML too, so that parser names the line at fault in either. It is slow to load, so it goes second.
    return parseYaml(text);
  }
}

/** Reads a KubeSchedulerConfiguration in YAML or JSON. With no path, gives kube-scheduler's defaults. */
export async function loadConfig(path: string | undefined, log: Log): Promise<Config> {
  if (!path) return readConfig(CONFIG_TYPE, log);
  try {
    return readConfig(await parse(decodeText(await readFile(path))), log);
  } catch (error) {
    throw new Error(`${path}: ${causeOf(error)}`, { cause: error });
  }
}
