// Nodes whose GPUs are shared through HAMi, and the pods that share them.
import type { ApiObject } from '../../src/model/kinds.js';
import { node, type SizedOptions } from './objects.js';

export const CARD_MIB = 40_000;
export const LOCK = 'hami.io/mutex.lock';
export const REGISTER = 'hami.io/node-nvidia-register';
export const ALLOCATED = 'hami.io/vgpu-devices-allocated';

/** Its cards are `name-0`, `name-1` and so on. */
export function hamiNode(name: string, cards: number, options: SizedOptions = {}, slots = 10): ApiObject {
  const card = (index: number): object => ({
    id: `${name}-${index}`,
    count: slots,
    devmem: CARD_MIB,
    devcore: 100,
    type: 'NVIDIA-A100',
    health: true,
  });
  const register = JSON.stringify(Array.from({ length: cards }, (_, index) => card(index)));
  return node(name, { ...options, gpu: cards * slots, annotations: { [REGISTER]: register, ...options.annotations } });
}

export const share = (percent: number): SizedOptions => ({
  gpu: 1,
  resources: { 'nvidia.com/gpumem-percentage': percent },
});

/** The annotations of a pod that has this much of a card. */
export const holding = (card: string, percent: number): Record<string, string> => ({
  [ALLOCATED]: `${card},NVIDIA,${(CARD_MIB * percent) / 100},0:;`,
});

/** The MiB that these pods were given, by card. */
export function memoryByCard(pods: readonly ApiObject[]): Record<string, number> {
  const used: Record<string, number> = {};
  for (const { metadata } of pods)
    for (const [, card, memory] of (metadata.annotations?.[ALLOCATED] ?? '').matchAll(/([^,:;]+),NVIDIA,(\d+)/g))
      used[card!] = (used[card!] ?? 0) + Number(memory);
  return used;
}
