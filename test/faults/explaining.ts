// One scheduler: `explain` and the page, which see only the cluster, say of a waiting pod what the scheduler said.
import { statusOf } from '../../src/cycle/decision.js';
import { Engine } from '../../src/engine/engine.js';
import { rehearseQueue } from '../../src/inspect/rehearsal.js';
import { Viewer } from '../../src/inspect/viewer.js';
import { isWaiting } from './history.js';
import type { Run } from './run.js';
import { conditionOf } from './units.js';

export async function checkExplainAgrees({ history, cluster, clock, leaders, fail }: Run): Promise<void> {
  if (history.where(isWaiting).length === 0) return;
  const api = cluster.connect();
  const viewer = new Viewer({ api, clock, engine: new Engine({ workers: 0 }), settings: leaders.settings });
  await Promise.all([viewer.loaded, clock.advance(10_000)]);
  const compared = viewer.read(async (scheduler) => {
    for await (const { unit, decision } of rehearseQueue(scheduler)) {
      if (unit.kind === 'admission') continue;
      const pod = history.pods.get(unit.pods[0].uid);
      const [{ reason = decision.type, message = '' } = {}, said] = [
        decision.status && statusOf(decision, unit.pods[0]),
        conditionOf(pod),
      ];
      // Only a leader that saw it happen knows whether a short gang's minimum was raised.
      if (reason !== said.reason && history.unitOf(pod.job).some((job) => job.minimum !== job.firstMinimum)) return;
      // A leader's holds stay where they are among equally good places, and a viewer's are placed afresh.
      const holders = [...scheduler.cache.reservations.holds].map(({ owner }) => owner.label);
      const holderIn = (text: string) => /held for \w+ (\S+), which is ahead/.exec(text)?.[1];
      const bothHeldUp = reason === 'WaitingForReservation' && holderIn(said.message);
      const heldElsewhere = said.reason === 'WaitingForReservation' && holders.includes(holderIn(said.message));
      if (reason !== said.reason && (bothHeldUp || heldElsewhere)) return;
      if (reason !== said.reason)
        fail(
          'explain',
          `of ${pod.name}, explain says ${reason}: ${message}, but the scheduler says ${said.reason}: ${said.message}`,
        );
    }
  });
  await Promise.all([compared, clock.advance(1)]);
  api.disconnect();
}
