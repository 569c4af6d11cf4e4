// What must hold at every write. What lands is judged by the truth, and what is sent by what the sender had been told.
import { brokenRule, canMeet, neighboursOn, withinCap } from './fit.js';
import { isKnownAt, residentsKnownAt } from './foreign.js';
import { hasSucceeded, isLive, isWaiting, meet, recordIn } from './history.js';
import { isRingBroken, mayFollow, partnersOf } from './links.js';
import { breaksSpread } from './spread.js';
import type { Node, Pod } from './types.js';

export class Safety {
  /** Pods that are no part of a half-made start: their unit's minimum was bound, or they joined a started gang. */
  settled = new Set();
  /** Pods that have been live in a whole unit. */
  #wasWhole = new Set();
  /** Pods whose latest bind was sent to join a started gang. */
  #joining = new Set();
  /** The UIDs that each commit has sent a bind for, or named. */
  #commits = new Map();
  /** What the sender of each bind had been told of the pods, and the same for the request that is landing. */
  #horizons = new WeakMap<object, number>();
  #landingHorizon = 0;
  #run;

  constructor(run) {
    this.#run = run;
    run.history.onPod.push((pod, bound) => {
      if (bound && !pod.job.foreign) this.#checkNode(pod);
      if (bound) this.#settle(pod);
      if (!run.leaders.inCharge) this.reviewEvidence();
    });
  }

  sending(api, verb, [subject, second]) {
    if (verb === 'bind' && !second?.dryRun) {
      this.#horizons.set(subject, api.horizon('pod'));
      this.#checkBind(api, subject);
    }
    if (verb === 'remove') this.#checkDelete(subject, second);
  }

  landing(subject: object): void {
    this.#landingHorizon = this.#horizons.get(subject) ?? 0;
  }

  /** The one excuse for a partial gang: while no leader was in charge, no record was left that names an unbound pod. */
  reviewEvidence() {
    const { history } = this.#run;
    for (const pod of history.where((pod) => isLive(pod) && !this.settled.has(pod))) {
      // A record speaks only of gangs that can be seen to start with its own.
      const jobs = isRingBroken(history, pod.job) ? [pod.job] : history.unitOf(pod.job);
      const unit = jobs.flatMap((job) => history.members(job));
      const awaits = (next: Pod): boolean => isWaiting(next) && jobs.includes(next.job);
      const isWitness = ({ gone, record }) =>
        !gone && record && record.commit === pod.record?.commit && awaits(history.pods.get(record.next));
      if (pod.record && !unit.some(isWitness)) this.#excuse(pod);
    }
  }

  #excuse(pod) {
    this.#run.trace(() => `the evidence against ${pod.name} is lost`);
    this.settled.add(pod);
  }

  #checkRules(pod: Pod, node: Node, horizon: number): void {
    const others = residentsKnownAt(this.#run.history, horizon).filter((other) => other !== pod);
    const rule = brokenRule(pod, node, neighboursOn(node, others));
    if (rule) this.#run.fail('overcommit', `${pod.name} on ${node.name} breaks ${rule}`);
  }

  #checkNode(pod) {
    const { history, scenario, fail } = this.#run;
    const node = scenario.nodes.find(({ name }) => name === pod.node);
    this.#checkRules(pod, node, this.#landingHorizon);
    if (!withinCap(history.where(isLive), [pod])) fail('overcommit', `${pod.name} takes its queue past its cap`);
    // The zone of a node that has gone is on record nowhere, so a gang may be split when that node comes back.
    const peers = history.members(pod.job).filter((member) => member !== pod && isLive(member));
    const isBeside = (member) => scenario.nodes.find(({ name }) => name === member.node).zone === node.zone;
    const isAnchor = (member) => history.hasLasted(member.node) && !this.#run.evictions.victims.has(member);
    if (pod.job.oneZone && peers.some(isAnchor) && !peers.some(isBeside))
      fail('overcommit', `${pod.name} on ${pod.node} is outside its gang's zone`);
  }

  #checkBind(api, { uid, name, node, annotations }) {
    const { history, scenario, promises, fail } = this.#run;
    const pod = history.pods.get(uid);
    if (!pod) return fail('overcommit', `the bind of ${name} names no UID`);
    const nodes = history.openNodes(api.horizon('node'));
    if (!nodes.some((open) => open.name === node))
      fail('overcommit', `${name} was sent to ${node}, which was known to be gone or cordoned`);
    const record = recordIn(annotations);
    if (record) this.#commits.set(record.commit, [...(this.#commits.get(record.commit) ?? []), uid, record.next]);
    if (pod.node) return;
    const horizon = api.horizon('pod');
    const target = scenario.nodes.find((one) => one.name === node);
    if (isWaiting(pod)) this.#checkRules(pod, target, horizon);
    if (breaksSpread(history, scenario.nodes, pod, target, isKnownAt(horizon)))
      fail('overcommit', `${name} on ${node} breaks its spread`);
    promises.checkKept(pod, node, ({ dialect }) => api.hasRead(`${dialect}Group`));
    if (!pod.job.dialect) return;

    const seemsThere = ({ endedAt }) => endedAt > horizon;
    const hasStarted = (job) => history.members(job).some((member) => this.settled.has(member) && seemsThere(member));
    if (hasStarted(pod.job)) return void this.#joining.add(pod);
    this.#joining.delete(pod);
    // A link asks only that the other gang had started when this one was planned.
    const ran = (member: Pod): boolean => this.settled.has(member) && member.endedAt > pod.createdAt;
    const ranMeanwhile = (job) => history.members(job).some(ran);
    // A commit that has begun is completed, whatever has become of the gang that it followed.
    const hasBegun = history
      .unitOf(pod.job)
      .some((job) =>
        history.members(job).some((member) => member.node && seemsThere(member) && !this.settled.has(member)),
      );
    if (!hasBegun && !mayFollow(history, pod.job, ran))
      fail('link', `${name} was sent before ${pod.job.follows.name} had started`);
    if (!hasBegun) promises.checkStart(pod);
    const needs = partnersOf(history, pod.job, (job) => hasStarted(job) || ranMeanwhile(job)).map((job) => {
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
    if (!canMeet(needs, nodes, residentsKnownAt(history, horizon)))
      fail('partial', `${name} was sent to ${node} although its unit's minimum could not fit`);
  }

  #settle(pod) {
    const { history } = this.#run;
    const unit = history.unitOf(pod.job);
    const counts = (member) => isLive(member) || hasSucceeded(member);
    const live = unit.flatMap((job) => history.members(job).filter(isLive));
    // A gang with no live member starts afresh, and is not made whole halfway by those that succeeded before.
    const startsAfresh = !this.#joining.has(pod) && !this.#hasCompleted(pod);
    const isPast = (member) =>
      startsAfresh &&
      !isLive(member) &&
      member.record?.commit !== pod.record.commit &&
      live.some(({ job, record }) => job === member.job && record?.commit === pod.record.commit);
    if (
      unit.every((job) =>
        meet(
          job,
          history.members(job).filter((member) => counts(member) && !isPast(member)),
        ),
      )
    )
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
