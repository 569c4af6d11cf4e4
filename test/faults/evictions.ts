// What must hold of preemption: a cause, a unit that then fits, and no gang left below its minimum.
import { allOf, canMeet } from './fit.js';
import { residentsKnownAt } from './foreign.js';
import { hasSucceeded, isLive, meet } from './history.js';
import { mayFollow, partnersOf } from './links.js';
import { hasRoomFor, leastOwed } from './promises.js';

const isMarked = ({ object }) => object.status.conditions?.some(({ type }) => type === 'DisruptionTarget');

export class Evictions {
  /** Every pod that a scheduler has set out to evict. */
  victims = new Set();
  /** The victims of one decision share one `{ revision }`, which says when it was made. */
  rounds = new Map();
  #run;
  /** The victims chosen at this instant, which are judged together. */
  #batch = [];

  constructor(run) {
    this.#run = run;
  }

  /** Sees even the calls that a crash cuts off, since the victims of one decision are judged together. */
  intended(api, verb, [, patch]) {
    if (verb !== 'patch' || patch.status?.conditions?.[0]?.reason !== 'PreemptionByScheduler') return;
    const { history, clock } = this.#run;
    const victim = history.pods.get(patch.metadata.uid);
    if (this.victims.has(victim) || (api.dead && this.#batch.length === 0)) return;
    this.victims.add(victim);
    this.rounds.set(victim, this.rounds.get(this.#batch[0]) ?? { revision: history.revision });
    if (this.#batch.push(victim) > 1) return;
    const view = {
      horizon: api.horizon('pod'),
      nodes: history.openNodes(api.horizon('node')),
      residents: residentsKnownAt(history, api.horizon('pod')).filter(isLive),
      fading: new Set(
        history.where((pod) => isMarked(pod) || !history.openNodes().some(({ name }) => name === pod.node)),
      ),
      unbound: new Set(history.where((pod) => !pod.node)),
    };
    clock.after(0, () => {
      for (const pod of this.#batch.splice(0)) this.#judge(pod, view);
    });
  }

  /** A dead leader's choice that left no mark on the pod is one that its successor cannot know of. */
  forgetUnmarked() {
    for (const pod of this.victims) if (isLive(pod) && !isMarked(pod)) this.victims.delete(pod);
  }

  /** An eviction that a crash cut short must not leave part of a gang behind. */
  checkNoneIsHalfDone() {
    const { history, fail } = this.#run;
    for (const pod of history.where((pod) => isLive(pod) && this.victims.has(pod))) {
      const members = history.members(pod.job);
      const lostPeer = members.some((member) => this.victims.has(member) && member.evicted);
      if (
        isMarked(pod) &&
        lostPeer &&
        !meet(
          pod.job,
          members.filter((member) => isLive(member) || hasSucceeded(member)),
        )
      )
        fail('eviction', `${pod.name} is left over from a gang that was being evicted`);
    }
  }

  #judge(victim, view) {
    const { history, scenario, limits, fail } = this.#run;
    const overstays = limits.mayEvict(victim);
    const claimants = history.jobs.filter(
      (job) =>
        overstays ||
        (!job.polite &&
          (job.priority > victim.job.priority ||
            ((job.queue?.deserved ?? job.queue?.weight) && job.queue !== victim.job.queue))),
    );
    if (!(overstays && scenario.settings.order === 'shortest') && !claimants.some((job) => this.#wouldStart(job, view)))
      fail('eviction', `evicting ${victim.name} lets no unit start that has the right to its room`);

    const spared = history.members(victim.job).filter((pod) => !this.victims.has(pod));
    const counted = spared.filter((pod) => hasSucceeded(pod) || (pod.node && pod.endedAt > view.horizon));
    if (spared.some(isLive) && !meet(victim.job, counted, victim.job.firstMinimum))
      fail('eviction', `evicting ${victim.name} leaves its gang below its minimum`);
    const ranBeside = (pod) => isLive(pod) && pod.boundAt <= view.horizon && !isMarked(pod);
    if (victim.job.promised && victim.index === 0 && !view.fading.has(victim) && spared.some(ranBeside))
      fail('eviction', `the driver ${victim.name} is evicted, and its executors are left running`);
  }

  #wouldStart(job, { horizon, nodes, residents, unbound }) {
    const { history } = this.#run;
    const staying = residents.filter(({ uid }) => !this.victims.has(history.pods.get(uid)));
    const needOf = (one) => ({
      job: one,
      counted: history.members(one).filter((pod) => !unbound.has(pod) && (pod.endedAt > horizon || hasSucceeded(pod))),
      waiting: history.members(one).filter((pod) => unbound.has(pod) && pod.endedAt > horizon),
      minimum: one.firstMinimum,
    });
    const { counted, waiting } = needOf(job);
    if (counted.length > 0) return waiting.some((pod) => canMeet([allOf([pod])], nodes, staying));
    const needs = partnersOf(history, job, (other) => needOf(other).counted.length > 0).map(needOf);
    const keepsRunning = (pod) => pod.node && pod.endedAt > horizon && !this.victims.has(pod);
    return (
      mayFollow(history, job, keepsRunning) &&
      hasRoomFor(job, nodes, staying, leastOwed(history, job)) &&
      canMeet(needs, nodes, staying)
    );
  }
}
