// What must hold at every write. What lands is judged by the truth, and what is sent by what the sender had been told.
import { brokenRule, canMeet, withinCap } from './fit.js';
import { hasSucceeded, isLive, isWaiting, meet, recordIn, takesRoom } from './history.js';

export class Safety {
  /** Pods that are no part of a half-made start: their unit's minimum was bound, or they joined a started gang. */
  settled = new Set();
  /** Pods that have been live in a whole unit. */
  #wasWhole = new Set();
  /** Pods whose latest bind was sent to join a started gang. */
  #joining = new Set();
  /** The UIDs that each commit has sent a bind for, or named. */
  #commits = new Map();
  #run;

  constructor(run) {
    this.#run = run;
    run.history.onPod.push((pod, bound) => {
      if (bound) this.#checkNode(pod);
      if (bound) this.#settle(pod);
      if (!run.leaders.inCharge) this.reviewEvidence();
    });
  }

  sending(api, verb, [subject, second]) {
    if (verb === 'bind' && !second?.dryRun) this.#checkBind(api, subject);
    if (verb === 'remove') this.#checkDelete(subject, second);
  }

  /** The one excuse for a partial gang: while no leader was in charge, no record was left that names an unbound pod. */
  reviewEvidence() {
    const { history } = this.#run;
    for (const pod of history.where((pod) => isLive(pod) && !this.settled.has(pod))) {
      const unit = history.unitOf(pod.job).flatMap((job) => history.members(job));
      const isWitness = ({ gone, record }) =>
        !gone && record && record.commit === pod.record?.commit && isWaiting(history.pods.get(record.next));
      if (pod.record && !unit.some(isWitness)) this.#excuse(pod);
    }
  }

  #excuse(pod) {
    this.#run.trace(() => `the evidence against ${pod.name} is lost`);
    this.settled.add(pod);
  }

  #checkNode(pod) {
    const { history, scenario, fail } = this.#run;
    const node = scenario.nodes.find(({ name }) => name === pod.node);
    const neighbours = history.where((other) => other !== pod && takesRoom(other) && other.node === pod.node);
    const rule = brokenRule(pod, node, neighbours);
    if (rule) fail('overcommit', `${pod.name} on ${pod.node} breaks ${rule}`);
    if (!withinCap(history.where(isLive), [pod])) fail('overcommit', `${pod.name} takes its queue past its cap`);
    // The zone of a node that has gone is on record nowhere, so a gang may be split when that node comes back.
    const peers = history.members(pod.job).filter((member) => member !== pod && isLive(member));
    const isBeside = (member) => scenario.nodes.find(({ name }) => name === member.node).zone === node.zone;
    const isAnchor = (member) => history.hasLasted(member.node) && !this.#run.evictions.victims.has(member);
    if (pod.job.oneZone && peers.some(isAnchor) && !peers.some(isBeside))
      fail('overcommit', `${pod.name} on ${pod.node} is outside its gang's zone`);
  }

  #checkBind(api, { uid, name, node, annotations }) {
    const { history, fail } = this.#run;
    const pod = history.pods.get(uid);
    if (!pod) return fail('overcommit', `the bind of ${name} names no UID`);
    const nodes = history.openNodes(api.horizon('node'));
    if (!nodes.some((open) => open.name === node))
      fail('overcommit', `${name} was sent to ${node}, which was known to be gone or cordoned`);
    const record = recordIn(annotations);
    if (record) this.#commits.set(record.commit, [...(this.#commits.get(record.commit) ?? []), uid, record.next]);
    if (!pod.job.dialect || pod.node) return;

    const seemsThere = ({ endedAt }) => endedAt > api.horizon('pod');
    const hasStarted = (job) => history.members(job).some((member) => this.settled.has(member) && seemsThere(member));
    if (hasStarted(pod.job)) return void this.#joining.add(pod);
    this.#joining.delete(pod);
    // A link asks only that the other gang had started when this one was planned.
    const ranMeanwhile = (job) =>
      history.members(job).some((member) => this.settled.has(member) && member.endedAt > pod.createdAt);
    const needs = history
      .unitOf(pod.job)
      .filter((job) => job === pod.job || !(hasStarted(job) || ranMeanwhile(job)))
      .map((job) => {
        const members = history.members(job).filter((member) => seemsThere(member) || hasSucceeded(member));
        const waiting = members.filter((member) => !member.node);
        // A group is read afresh before a commit, and so after the pods of that commit were made.
        return {
          job,
          counted: members.filter((member) => member.node),
          waiting,
          minimum: job === pod.job ? pod.minimum : job.firstMinimum,
        };
      });
    if (!canMeet(needs, nodes, history.where(takesRoom)))
      fail('partial', `${name} was sent to ${node} although its unit's minimum could not fit`);
  }

  #settle(pod) {
    const { history } = this.#run;
    const unit = history.unitOf(pod.job);
    const counts = (member) => isLive(member) || hasSucceeded(member);
    const live = unit.flatMap((job) => history.members(job).filter(isLive));
    if (unit.every((job) => meet(job, history.members(job).filter(counts))))
      for (const member of live) this.#wasWhole.add(member);

    // A member that was bound and has ended since has done its part in the commit.
    const didItsPart = (member) => counts(member) || (pod.record && member.record?.commit === pod.record.commit);
    const isDone = (job) =>
      (job !== pod.job && history.members(job).some((member) => this.settled.has(member) && isLive(member))) ||
      meet(job, history.members(job).filter(didItsPart), job.firstMinimum);
    if (!pod.job.dialect || this.#joining.has(pod)) this.settled.add(pod);
    if (unit.every(isDone) || (!this.#joining.has(pod) && this.#hasCompleted(pod)))
      for (const member of live) this.settled.add(member);
  }

  /** Whether every bind of the pod's commit has landed. Each was checked when it was sent. */
  #hasCompleted({ record }) {
    return !record || this.#commits.get(record.commit).every((uid) => this.#run.history.pods.get(uid).node);
  }

  #checkDelete({ kind, name }, uid) {
    const { history, fail } = this.#run;
    if (kind !== 'pod') return fail('deletion', `${kind} ${name} was deleted`);
    const pod = history.pods.get(uid);
    if (pod?.name !== name) return fail('deletion', `${name} was deleted without its UID`);
    pod.evicted = this.#run.evictions.victims.has(pod);
    if (!isLive(pod) || pod.evicted) return;
    if (this.#wasWhole.has(pod)) fail('deletion', `${name} was deleted although its unit had been whole`);
    if (this.#hasCompleted(pod)) fail('deletion', `${name} was deleted although its commit had completed`);
  }
}
