// The files of Alibaba's openb trace.
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'csv-parse/sync';
import type { ApiObject } from '../../src/model/kinds.js';
import { pod, type SizedOptions } from '../../test/support/objects.js';

const NODE_LIST = 'openb_node_list_all_node.csv';
const POD_LIST = /^openb_pod_list_(.+)\.csv$/;
const AMOUNTS = ['cpu_milli', 'memory_mib', 'gpu', 'num_gpu', 'gpu_milli'];

export type Row = Readonly<Record<string, string>>;

export interface Openb {
  readonly nodes: readonly Row[];
  /** By the name of the list. */
  readonly pods: ReadonlyMap<string, readonly Row[]>;
}

function readRows(file: string, columns: readonly string[]): Row[] {
  const rows = parse<Row>(fs.readFileSync(file), { bom: true, columns: true, skip_empty_lines: true });
  const missing = columns.find((column) => rows[0]?.[column] === undefined);
  if (missing) throw new Error(`${file} has no column ${missing}`);
  for (const [index, row] of rows.entries()) {
    const bad = columns.find((column) => AMOUNTS.includes(column) && !/^\d+$/.test(row[column]!));
    if (bad) throw new Error(`${file}:${index + 2}: ${bad} is ${JSON.stringify(row[bad])}, not a whole number`);
  }
  return rows;
}

export function readOpenb(folder: string): Openb {
  const files = fs.readdirSync(folder).filter((file) => POD_LIST.test(file));
  if (files.length === 0) throw new Error(`${folder} has no file named openb_pod_list_*.csv`);
  const podsIn = (file: string): Row[] =>
    readRows(path.join(folder, file), ['name', 'cpu_milli', 'memory_mib', 'num_gpu', 'gpu_milli']);
  return {
    nodes: readRows(path.join(folder, NODE_LIST), ['sn', 'cpu_milli', 'memory_mib', 'gpu', 'model']),
    pods: new Map(files.map((file) => [POD_LIST.exec(file)![1]!, podsIn(file)])),
  };
}

export const optionsOfNode = (row: Row): SizedOptions => ({
  cpu: `${row.cpu_milli}m`,
  memory: `${row.memory_mib}Mi`,
  gpu: row.gpu,
  labels: { model: row.model! },
});

/** The pod is named by its place in line. */
export function podOf(row: Row, index: number, resources: SizedOptions['resources'] = {}): ApiObject {
  const matchExpressions = [{ key: 'model', operator: 'In', values: row.gpu_spec?.split('|') }];
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
  };
  return pod(`${index}`, {
    cpu: `${row.cpu_milli}m`,
    memory: `${row.memory_mib}Mi`,
    gpu: row.num_gpu,
    resources,
    uid: `${index}`,
    creationTimestamp: new Date(1000 * index).toISOString(),
    spec: row.gpu_spec ? { affinity: { nodeAffinity } } : {},
  });
}
