// What has really happened in the cluster, by revision. It shares no code with the scheduler.

const RECORD = 'tutti.scheduler/commit';

export const isLive = (pod) => pod.node !== undefined && pod.endedAt === Infinity;
export const isWaiting = (pod) => pod.node === undefined && pod.endedAt === Infinity;
/** A terminating pod keeps its room. */
export const takesRoom = (pod) => pod.node !== undefined && pod.leftAt === Infinity;
export const hasSucceeded = (pod) => pod.phase === 'Succeeded' && !pod.gone;

/** Whether these members make up a minimum. */
export const meet = (job, pods, minimum = job.minimum) =>
  pods.length >= minimum && (!job.needsHead || pods.some(({ index }) => index === 0));

/** The commit that a bind says it is part of, in the format that docs/atomic.md gives. */
export function recordIn(annotations) {
  if (!annotations?.[RECORD]) return undefined;
  const [, commit, , , , next] = JSON.parse(annotations[RECORD]);
  return { commit, next };
}

export class History {
  revision = 0;
  /** By UID, those that have gone too. */
  pods = new Map();
  /** Every version of every node, with the revision at which it was replaced. */
  #nodeVersions = [];
  /** When each job's PodGroup was made, by the job's name. */
  groupCreatedMs = new Map<string, number>();
  #members = new Map();
  #jobsByName;
  #clock;
  #nodes;
  /** Called with each pod that has changed, and whether that was its bind. */
  onPod = [];

  constructor(cluster, { nodes, jobs }) {
    this.jobs = jobs;
    this.#nodes = nodes;
    this.#clock = cluster.clock;
    this.#jobsByName = new Map(jobs.map((job) => [job.name, job]));
    for (const job of jobs) this.#members.set(job, []);
    cluster.onChange(({ kind, before, after }) => {
      const object = after ?? before;
      this.revision = Number(object.metadata.resourceVersion);
      if (kind === 'pod') this.#seePod(object, !after);
      if (kind.endsWith('Group'))
        this.groupCreatedMs.set(object.metadata.name, Date.parse(object.metadata.creationTimestamp));
      if (kind === 'node')
        this.#seeNode(
          nodes.find(({ name }) => name === object.metadata.name),
          after,
        );
    });
  }

  members(job) {
    return this.#members.get(job);
  }

  /** The job and those that it is linked to. */
  unitOf(job) {
    return job.links ? this.jobs.filter(({ links }) => links === job.links) : [job];
  }

  /** The nodes that have been open to new pods at some point after a revision. */
  openNodes(since = this.revision) {
    return [...new Set(this.#nodeVersions.filter(({ open, until }) => open && until > since).map(({ node }) => node))];
  }

  /** Whether the node has been there from the start. */
  hasLasted(name) {
    return this.#nodeVersions.every(({ node, exists }) => node.name !== name || exists);
  }

  where(test) {
    return [...this.pods.values()].filter(test);
  }

  #seeNode(node, object) {
    const last = this.#nodeVersions.findLast((version) => version.node === node);
    if (last) last.until = this.revision;
    this.#nodeVersions.push({
      node,
      exists: Boolean(object),
      open: Boolean(object) && !object.spec.unschedulable,
      until: Infinity,
    });
  }

  #seePod(object, gone) {
    const { metadata, spec, status } = object;
    const pod = this.pods.get(metadata.uid) ?? this.#add(metadata);
    const bound = pod.node === undefined && spec.nodeName !== undefined;
    if (status.nominatedNodeName && status.nominatedNodeName !== pod.object?.status.nominatedNodeName)
      pod.nominatedAt = this.revision;
    Object.assign(pod, { object, gone, node: spec.nodeName, phase: status.phase });
    if (bound) {
      const { zone } = this.#nodes.find(({ name }) => name === pod.node);
      Object.assign(pod, {
        record: recordIn(metadata.annotations),
        boundAt: this.revision,
        boundMs: this.#clock.now(),
        zone,
      });
    }
    if (gone || ['Succeeded', 'Failed'].includes(status.phase)) pod.leftAt = Math.min(pod.leftAt, this.revision);
    if (pod.leftAt < Infinity || metadata.deletionTimestamp) pod.endedAt = Math.min(pod.endedAt, this.revision);
    for (const listener of this.onPod) listener(pod, bound);
  }

  #add({ uid, namespace, name, labels, creationTimestamp }) {
    const job = this.#jobsByName.get(labels.job);
    const index = Number(labels.index);
    const pod = {
      uid,
      name,
      address: { kind: 'pod', namespace, name },
      job,
      index,
      shape: job.shapes[index],
      claim: labels.claim,
      createdAt: this.revision,
      createdMs: Date.parse(creationTimestamp),
      /** The job's minimum when the pod was made. */
      minimum: job.minimum,
      boundAt: Infinity,
      boundMs: Infinity,
      endedAt: Infinity,
      leftAt: Infinity,
    };
    this.pods.set(uid, pod);
    this.members(job).push(pod);
    return pod;
  }
}
