// Alibaba's openb trace, as one backlog. A share of a GPU counts as a whole one, and no pod ends.
import fs from 'node:fs';
import path from 'node:path';
import type { ApiObject } from '../../src/model/kinds.js';
import { inUnits } from '../../src/model/quantity.js';
import { defaultProfile } from '../../src/model/settings.js';
import { decodeText } from '../../src/runtime/text.js';
import { GPU, node, pod, type SizedOptions } from '../../test/support/objects.js';
import { type Case, measure } from '../measure.js';
import type { Session } from '../session.js';
import { Stage } from '../stage.js';
import { assertValid } from '../validity.js';

const NODE_LIST = 'openb_node_list_all_node.csv';
const POD_LIST = /^openb_pod_list_(.+)\.csv$/;
const AMOUNTS = ['cpu_milli', 'memory_mib', 'gpu', 'num_gpu'];

type Row = Readonly<Record<string, string>>;

/** No field of these files holds a comma or a line break. */
function readRows(file: string, columns: readonly string[]): Row[] {
  const lines = decodeText(fs.readFileSync(file)).trimEnd().split(/\r?\n/);
  const [header, ...rows] = lines.map((line) => line.replaceAll('"', '').split(','));
  const missing = columns.find((column) => !header!.includes(column));
  if (missing) throw new Error(`${file} has no column ${missing}`);
  return rows.map((cells, index) => {
    const row: Row = Object.fromEntries(header!.map((column, at) => [column, cells[at] ?? ''] as const));
    const bad = columns.find((column) => AMOUNTS.includes(column) && !/^\d+$/.test(row[column]!));
    if (bad) throw new Error(`${file}:${index + 2}: ${bad} is ${JSON.stringify(row[bad])}, not a whole number`);
    return row;
  });
}

const sizeOf = (row: Row): SizedOptions => ({
  cpu: `${row.cpu_milli}m`,
  memory: `${row.memory_mib}Mi`,
  gpu: row.gpu ?? row.num_gpu,
});

function podOf(row: Row, index: number): ApiObject {
  const matchExpressions = [{ key: 'model', operator: 'In', values: row.gpu_spec?.split('|') }];
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
  };
  return pod(row.name!, {
    ...sizeOf(row),
    uid: `${index}`,
    creationTimestamp: new Date(1000 * index).toISOString(),
    spec: row.gpu_spec ? { affinity: { nodeAffinity } } : {},
  });
}

export function traceCases(session: Session, folder: string): Case[] {
  const files = fs.readdirSync(folder).filter((file) => POD_LIST.test(file));
  if (files.length === 0) throw new Error(`${folder} has no file named openb_pod_list_*.csv`);
  const nodes = readRows(path.join(folder, NODE_LIST), ['sn', 'cpu_milli', 'memory_mib', 'gpu', 'model']).map((row) =>
    node(row.sn!, { ...sizeOf(row), labels: { model: row.model! } }),
  );
  return files.flatMap((file) => {
    const rows = readRows(path.join(folder, file), ['name', 'cpu_milli', 'memory_mib', 'num_gpu']);
    return (['none', 'all'] as const).map((packing): Case => {
      const name = `trace/${POD_LIST.exec(file)![1]}/${packing === 'all' ? 'packing' : 'spreading'}`;
      const run: Case['run'] = async () => {
        const stage = await session.stage(name, () => new Stage(nodes, 0, { ...defaultProfile(), packing }));
        return stage.withUnits(rows.map(podOf), async (units) => {
          const placed = await stage.plan(units);
          assertValid(stage.nodes, [], placed);
          const gpus = placed.reduce((sum, { pod }) => sum + inUnits(GPU, pod.shape.requests.get(GPU) ?? 0), 0);
          const timing = await measure(() => stage.plan(units), session.sizes.seconds);
          return { pods: rows.length, ...timing, details: { placed: placed.length, gpus } };
        });
      };
      return { name, run };
    });
  });
}
