// Alibaba's openb trace, as one backlog. A share of a GPU counts as a whole one, and no pod ends.
import { inUnits } from '../../src/model/quantity.js';
import { defaultProfile } from '../../src/model/settings.js';
import { GPU, node } from '../../test/support/objects.js';
import { type Case, measure } from '../measure.js';
import type { Session } from '../session.js';
import { Stage } from '../stage.js';
import { assertValid } from '../validity.js';
import { type Openb, optionsOfNode, podOf } from './openb.js';

export function traceCases(session: Session, trace: Openb): Case[] {
  const nodes = trace.nodes.map((row) => node(row.sn!, optionsOfNode(row)));
  return [...trace.pods].flatMap(([list, rows]) =>
    (['none', 'all'] as const).map((packing): Case => {
      const name = `trace/${list}/${packing === 'all' ? 'packing' : 'spreading'}`;
      const run: Case['run'] = async () => {
        const stage = await session.stage(name, () => new Stage(nodes, 0, { ...defaultProfile(), packing }));
        const pods = rows.map((row, index) => podOf(row, index));
        return stage.withUnits(pods, async (units) => {
          const placed = await stage.plan(units);
          assertValid(stage.nodes, [], placed);
          const gpus = placed.reduce((sum, { pod }) => sum + inUnits(GPU, pod.shape.requests.get(GPU) ?? 0), 0);
          const timing = await measure(() => stage.plan(units), session.sizes.seconds);
          return { pods: rows.length, ...timing, details: { placed: placed.length, gpus } };
        });
      };
      return { name, run };
    }),
  );
}
