// How full the openb trace's GPUs get when pods share cards, by the method of the paper that came with the trace.
import assert from 'node:assert/strict';
import { simulate } from '../../dist/index.js';
import { defaultProfile, defaultSettings } from '../../dist/model/settings.js';
import type { ApiObject } from '../../src/model/kinds.js';
import { CARD_MIB, hamiNode } from '../../test/support/cards.js';
import type { Random } from '../../test/support/random.js';
import type { Case, Result } from '../measure.js';
import type { Session } from '../session.js';
import { type Openb, optionsOfNode, podOf, type Row } from './openb.js';

/** Pods arrive until they have asked for this many times the cluster's GPUs. */
const DEMAND = 1.3;
/** In the trace, only memory limits how many pods share a card. */
const SLOTS = 100;
const WHOLE = 1000;

const milliOf = (row: Row): number => Number(row.num_gpu) * Number(row.gpu_milli);

/** The list in random order, and then pods drawn from it again, until `milli` thousandths of a GPU are asked for. */
function draw(list: readonly Row[], milli: number, random: Random): Row[] {
  const unused = [...list];
  const drawn: Row[] = [];
  while (milli > 0) {
    const row = unused.splice(random.below(unused.length), 1)[0] ?? random.pick(list);
    milli -= milliOf(row);
    if (milli >= 0) drawn.push(row);
  }
  return drawn;
}

function sharingPod(row: Row, index: number): ApiObject {
  const mib = (CARD_MIB * Number(row.gpu_milli)) / WHOLE;
  return podOf(row, index, mib > 0 && mib < CARD_MIB ? { 'nvidia.com/gpumem': mib } : {});
}

async function fill(trace: Openb, list: readonly Row[], packing: 'none' | 'all', random: Random): Promise<Result> {
  const nodes = trace.nodes.filter(({ gpu }) => gpu !== '0');
  const capacity = nodes.reduce((sum, { gpu }) => sum + WHOLE * Number(gpu), 0);
  const rows = draw(list, DEMAND * capacity, random);
  const objects = [
    ...nodes.map((row) => hamiNode(row.sn!, Number(row.gpu), optionsOfNode(row), SLOTS)),
    ...rows.map(sharingPod),
  ];
  const began = performance.now();
  const { placements } = await simulate({ objects, settings: defaultSettings([{ ...defaultProfile(), packing }]) });
  const seconds = (performance.now() - began) / 1000;

  const used = new Map<string, number>();
  for (const { name, devices = [] } of placements)
    for (const card of devices) used.set(card, (used.get(card) ?? 0) + Number(rows[Number(name)]!.gpu_milli));
  for (const [card, milli] of used) assert(milli <= WHOLE, `card ${card} is overfilled`);
  const allocated = [...used.values()].reduce((sum, milli) => sum + milli, 0);
  const details = { placed: placements.length, allocatedPercent: (100 * allocated) / capacity };
  return { pods: rows.length, seconds, margin: undefined, samples: 1, details };
}

export function shareCases(session: Session, trace: Openb): Case[] {
  return [...trace.pods]
    .filter(([, list]) => list.some(milliOf))
    .flatMap(([name, list]) =>
      (['none', 'all'] as const).map((packing) => ({
        name: `shares/${name}/${packing === 'all' ? 'packing' : 'spreading'}`,
        run: () => fill(trace, list, packing, session.random()),
      })),
    );
}
