// Volcano's vGPU: HAMi's protocol under other keys, with no lock.
import { type Fields, text } from '../raw.js';
import type { Resources } from '../types.js';
import { amountIn, type Card, type CardDialect, cardSet, type CardSet } from './card.js';
import { readContainers, unixSeconds, writeContainers } from './vgpu-text.js';

const REGISTER = 'volcano.sh/node-vgpu-register';
const [NUMBER, MEMORY, PERCENT, CORES] = ['number', 'memory', 'memory-percentage', 'cores'].map(
  (part) => `volcano.sh/vgpu-${part}`,
) as [string, string, string, string];

export function readVolcanoCards(annotations: Fields, allocatable: Resources): CardSet | undefined {
  const written = text(annotations[REGISTER]);
  if (!written || ![NUMBER, MEMORY, CORES].every((name) => allocatable.get(name))) return undefined;
  const cards = written
    .split(':')
    .filter((entry) => entry.trim())
    .map((entry): Card => {
      const [id = '', slots, memory, model = '', health, mode = 'hami-core'] = entry.trim().split(',');
      const state = health === 'true' ? 'open' : 'unhealthy';
      return { id, key: id, model, mode, numa: 0, slots: amountIn(slots), memory: amountIn(memory), cores: 100, state };
    });
  return cardSet('volcano', REGISTER, cards, false);
}

export const volcanoCards: CardDialect = {
  allocationKey: 'volcano.sh/vgpu-ids-new',
  phaseKey: 'volcano.sh/bind-phase',
  asks(containers, requests, complain) {
    if (![NUMBER, MEMORY, PERCENT, CORES].some((name) => requests.has(name))) return undefined;
    return containers.flatMap(({ limits, isInit }, container) => {
      const [count = 0, memory = 0, percent = 0, cores = 0] = [NUMBER, MEMORY, PERCENT, CORES].map((name) =>
        Number(limits.get(name) ?? 0n),
      );
      if (count === 0 && memory + percent + cores > 0)
        complain(`a container asks for part of a vGPU, but not for ${NUMBER}`);
      const share = percent > 0 ? { memory: 0, percent: Math.min(100, percent) } : { memory, percent: 100 };
      return count === 0 ? [] : { container, isInit, count, ...share, cores: Math.min(100, cores) };
    });
  },
  readShares: readContainers,
  annotations(allotment, now) {
    const devices = writeContainers(allotment).slice(allotment.request.initContainers).join(';');
    return {
      'volcano.sh/vgpu-node': allotment.node,
      'volcano.sh/vgpu-time': unixSeconds(now),
      'volcano.sh/vgpu-ids-new': devices,
      'volcano.sh/devices-to-allocate': devices,
      'volcano.sh/bind-phase': 'allocating',
      'volcano.sh/bind-time': unixSeconds(now),
    };
  },
};
