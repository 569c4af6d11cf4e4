// Shared cards, and a device plugin that is slow, fails and forgets to unlock.
import { CARD_MIB, LOCK, memoryByCard } from '../support/cards.js';
import { isLive, takesRoom } from './history.js';
import type { Run } from './run.js';
import type { Pod } from './types.js';

/** A card holds this many shares, so that what fits is still a matter of counting. */
export const SHARES_PER_CARD = 3;
export const SHARE_PERCENT = 30;

/** Turns each node's GPUs into shares of cards, and has most pods ask for one. */
export function shareCards(random, { nodes, jobs, features }): void {
  features.cards = true;
  for (const node of nodes) Object.assign(node, { hasCards: true }).room.gpu = SHARES_PER_CARD * random.pick([1, 1, 2]);
  // Later members, and groups with no pods, are promised cpu alone.
  const sharers = jobs.filter((job) => !job.foreign && !job.promised && !job.admittedFor);
  for (const { asks } of jobs.flatMap(({ shapes }) => shapes)) asks.gpu = 0;
  for (const shape of new Set(sharers.flatMap(({ shapes }) => shapes)))
    if (random.chance(0.7)) Object.assign(shape, { shares: true }).asks.gpu = 1;
}

export function runFaultyPlugin({ cluster, clock, history, weather, random, fail, trace }: Run): void {
  const serve = (pod: Pod, fate: string): void => {
    trace(() => `the plugin's turn with ${pod.name}: ${fate}`);
    if (fate === 'hangs') return;
    if (!pod.gone) cluster.patch(pod.address, { metadata: { annotations: { 'hami.io/bind-phase': fate } } });
    if (fate === 'failed' && isLive(pod)) cluster.finishPod(pod.address, 'Failed');
    const node = { kind: 'node', name: pod.node! } as const;
    if (cluster.get(node)?.metadata.annotations?.[LOCK]?.endsWith(`,${pod.name}`))
      cluster.patch(node, { metadata: { annotations: { [LOCK]: null } } });
  };
  history.onPod.push((pod, bound) => {
    if (!bound || !pod.shape.shares) return;
    const [card, ...others] = Object.keys(memoryByCard([pod.object]));
    if (!card?.startsWith(`${pod.node}-`) || others.length > 0)
      fail('cards', `${pod.name} was bound to ${pod.node} without one card there`);
    if (memoryByCard(history.where(takesRoom).map(({ object }) => object))[card] > CARD_MIB)
      fail('cards', `${pod.name} overfills ${card}`);
    const fate = weather.stormy ? random.pick(['success', 'success', 'success', 'failed', 'hangs']) : 'success';
    clock.after(weather.stormy ? random.pick([0, 200, 8000, 40_000]) : 100, () => serve(pod, fate));
  });
}
