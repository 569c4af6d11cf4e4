// What goes wrong around the scheduler. Each picks its own victim, and does nothing if there is none.
import { addressOf, kindOf } from '../../src/sim/objects.js';
import { hasSucceeded, isLive, isWaiting, takesRoom } from './history.js';
import { groupManifest, nodeManifest } from './manifests.js';

const withOne = (random, items, act) => items.length > 0 && act(random.pick(items));
const addressOfGroup = (job) => addressOf(kindOf(groupManifest(job)), groupManifest(job));
const withGroup = ({ random, scenario, cluster }, act) =>
  withOne(
    random,
    scenario.jobs.filter((job) => groupManifest(job) && cluster.get(addressOfGroup(job))),
    act,
  );
const withWatch = ({ random, leaders }, act) =>
  withOne(random, leaders.watches(random.pick([['pod'], ['node'], undefined])), act);

/** Half of all blows fall on the unit or the node of the latest bind, whose commit may still be under way. */
function aimed({ random, lastBind }, items, isNear) {
  const near = lastBind && random.chance(0.5) ? items.filter((item) => isNear(item, lastBind)) : [];
  return near.length > 0 ? near : items;
}
const withPod = (run, test, act) =>
  withOne(
    run.random,
    aimed(run, run.history.where(test), (pod, { job }) => run.history.unitOf(job).includes(pod.job)),
    act,
  );
const withNode = (run, act) =>
  withOne(
    run.random,
    aimed(run, run.history.openNodes(), ({ name }, { node }) => name === node),
    act,
  );

export const MISHAPS = {
  deleteWaitingPod: (run) => withPod(run, isWaiting, (pod) => run.cluster.delete(pod.address)),
  deleteBoundPod: (run) => withPod(run, isLive, (pod) => run.cluster.delete(pod.address)),
  failPod: (run) => withPod(run, isLive, (pod) => run.cluster.finishPod(pod.address, 'Failed')),
  finishPod: (run) =>
    withPod(
      run,
      (pod) => isLive(pod) && pod.job.finite,
      (pod) => run.cluster.finishPod(pod.address, 'Succeeded'),
    ),
  restartJob: (run) =>
    withPod(run, isLive, ({ job }) => {
      for (const pod of run.history.members(job)) if (!pod.gone && !hasSucceeded(pod)) run.cluster.delete(pod.address);
    }),

  growGang: (run) => withGroup(run, (job) => job.shapes.length < 6 && run.owners.grow(job)),
  remakeGroup: (run) =>
    withGroup(run, (job) => {
      run.cluster.delete(addressOfGroup(job));
      run.clock.after(run.random.pick([0, 3000]), () => run.cluster.apply(groupManifest(job)));
    }),

  loseNode: (run) =>
    withNode(run, (node) => {
      const { random, cluster, clock } = run;
      cluster.finishDeletion({ kind: 'node', name: node.name });
      if (random.chance(0.6)) clock.after(random.below(40_000), () => cluster.apply(nodeManifest(node)));
    }),
  cordonNode: (run) =>
    withNode(run, ({ name }) => {
      const { random, cluster, clock } = run;
      const address = { kind: 'node', name };
      const cordon = (unschedulable) => cluster.get(address) && cluster.patch(address, { spec: { unschedulable } });
      cordon(true);
      clock.after(random.below(100_000), () => cordon(false));
    }),

  cutWatch: (run) => withWatch(run, (watch) => watch.cut(run.random.below(20_000), run.random.chance(0.5))),
  expireWatch: (run) =>
    withWatch(run, (watch) => {
      watch.cut(run.random.below(10_000), true);
      run.clock.after(run.random.below(10_000), () => watch.relist());
    }),
  outage: ({ random, weather, clock, leaders }) => {
    const ms = random.pick([500, 5000, 70_000]);
    weather.outageUntil = Math.max(weather.outageUntil, clock.now() + ms);
    for (const watch of leaders.watches()) watch.cut(ms, false);
  },

  crash: ({ leaders }) => leaders.crash(),
  terminate: ({ leaders }) => leaders.terminate(),
};

/** Stands in for the collector of pods whose node has gone. */
export function collectOrphans({ cluster, clock, history }) {
  const collect = (name) =>
    clock.after(20_000, () => {
      if (cluster.get({ kind: 'node', name })) return;
      for (const pod of history.where((pod) => takesRoom(pod) && pod.node === name))
        cluster.finishDeletion(pod.address);
    });
  cluster.onChange(({ kind, before, after }) => kind === 'node' && !after && collect(before.metadata.name));
  history.onPod.push(({ node }, bound) => bound && !cluster.get({ kind: 'node', name: node }) && collect(node));
}
