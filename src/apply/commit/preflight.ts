// The checks before the first bind. Each resolves with an outcome if the commit must not go on.
import type { Failure } from '../../kube/api.js';
import type { PodGroup } from '../../model/gang.js';
import { parseGroup } from '../../model/group.js';
import type { ApiObject } from '../../model/kinds.js';
import type { Plan } from '../../model/plan.js';
import type { Pod } from '../../model/types.js';
import { FEW_TRIES, isOutdated, isTransient, persist, podName, readPod } from './calls.js';
import type { Context } from './context.js';
import type { Claims, Outcome } from './contract.js';
import { bindingOf, recordOf } from './ring.js';

export const STALE: Outcome = { result: 'stale' };

export function bindFailureMessage(pod: Pod, { message }: Failure): string {
  return `binding pod ${podName(pod)} failed: ${message}`;
}

export async function preflight(
  context: Context,
  plan: Plan,
  commitId: string,
  claims: Claims | undefined,
): Promise<Outcome | undefined> {
  const outcome = (await recheckGroups(context, plan)) ?? (await probe(context, plan, commitId));
  if (outcome || !claims) return outcome;
  if (context.stopping.aborted) return STALE;
  const message = await claims.settle(context.stopping);
  if (context.stopping.aborted) return STALE;
  // Claims can take minutes, and the groups may have changed meanwhile.
  return message === undefined ? recheckGroups(context, plan) : { result: 'refused', message };
}

function isUnchanged(group: PodGroup, object: ApiObject): boolean {
  const { uid, resourceVersion } = object.metadata;
  if (uid !== group.uid) return false;
  return resourceVersion === group.resourceVersion || parseGroup(group.kind, object).specKey === group.specKey;
}

async function recheckGroups(context: Context, plan: Plan): Promise<Outcome | undefined> {
  if (plan.recheck.length === 0) return undefined;
  let outcome: Outcome | undefined;
  const unreadable = await persist(context, {
    items: plan.recheck,
    canary: plan.placements[0]!.pod,
    tries: FEW_TRIES,
    cancelled: () => context.stopping.aborted,
    async call(group) {
      const reply = await context.api.get({ kind: group.kind, namespace: group.namespace, name: group.name });
      if (!reply.ok && reply.status !== 404) {
        return { ...reply, message: `PodGroup ${group.namespace}/${group.name} cannot be read: ${reply.message}` };
      }
      if (reply.ok && isUnchanged(group, reply.value)) return undefined;
      context.host.groupChanged(group, reply.ok ? reply.value : undefined);
      outcome = STALE;
      return undefined;
    },
  });
  return outcome ?? (unreadable && { result: 'refused', message: unreadable.message });
}

/** Tries every bind with `dryRun`, so that a member that is still refused costs its partners nothing. */
async function probe(context: Context, plan: Plan, commitId: string): Promise<Outcome | undefined> {
  if (!plan.probe) return undefined;
  const { api, host, stopping } = context;
  let outcome: Outcome | undefined;
  const failing = await persist(context, {
    items: [...plan.placements.keys()],
    canary: plan.placements[0]!.pod,
    tries: FEW_TRIES,
    cancelled: () => outcome !== undefined || stopping.aborted,
    async call(index) {
      const { pod, node } = plan.placements[index]!;
      const reply = await api.bind(bindingOf(plan.placements[index]!.pod, node, recordOf(plan, commitId, index)), {
        dryRun: true,
      });
      if (reply.ok) return undefined;
      const message = bindFailureMessage(pod, reply);
      if (isTransient(reply)) return { ...reply, message };
      if (isOutdated(reply)) {
        const seen = await readPod(api, pod);
        if (!seen.ok) return { ...seen, message };
        if (seen.node) host.bound(pod, seen.node);
        if (seen.node || seen.gone || seen.terminating) return void (outcome ??= STALE);
      }
      outcome ??= { result: 'refused', message };
      return undefined;
    },
  });
  return outcome ?? (failing && { result: 'refused', message: failing.message });
}
