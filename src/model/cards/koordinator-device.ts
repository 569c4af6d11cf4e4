// Koordinator: a Device object lists a node's cards, and one annotation tells koordlet those of a whole pod.
import { parseJson } from '../dialects/dialect.js';
import type { ApiObject } from '../kinds.js';
import { formatQuantity, GPU, parseResources } from '../quantity.js';
import { fields, list, text } from '../raw.js';
import type { Resources } from '../types.js';
import { amountIn, type Card, type CardDialect, cardSet, type CardSet, LARGEST_AMOUNT, useOf } from './card.js';

export const GPU_CORE = 'koordinator.sh/gpu-core';
const [BOTH, RATIO, MEMORY, SHARED] = [
  'koordinator.sh/gpu',
  'koordinator.sh/gpu-memory-ratio',
  'koordinator.sh/gpu-memory',
  'koordinator.sh/gpu.shared',
];
const ALLOCATED = 'scheduling.koordinator.sh/device-allocated';
const MIB = 2 ** 20;

const numberIn = (amounts: Resources, name: string): number => Number(amounts.get(name) ?? 0n);

/** Undefined if it lists no GPU. */
export function parseKoordinatorDevice(object: ApiObject): CardSet | undefined {
  const gpus = list(fields(object.spec).devices)
    .map(fields)
    .filter(({ type }) => type === 'gpu');
  const cards = gpus.map(({ id, minor = 0, health, topology, resources: written }): Card => {
    const resources = parseResources(written);
    // koordlet reports no resources for a card that has failed.
    const isOpen = health === true && resources.has(MEMORY);
    return {
      id: text(id) ?? `gpu-${text(minor)}`,
      key: String(amountIn(minor)),
      model: '',
      mode: '',
      numa: amountIn(fields(topology).nodeID) || 0,
      slots: LARGEST_AMOUNT,
      memory: amountIn(Math.floor(numberIn(resources, MEMORY) / MIB) || Number(!isOpen)),
      cores: amountIn(numberIn(resources, GPU_CORE)),
      state: isOpen ? 'open' : 'unhealthy',
    };
  });
  return cards.length > 0 ? cardSet('koordinator', `the Device ${object.metadata.name}`, cards, true) : undefined;
}

export const koordinatorCards: CardDialect = {
  allocationKey: ALLOCATED,
  asks(_containers, requests, complain) {
    if (![BOTH, RATIO, MEMORY, GPU_CORE, SHARED].some((name) => requests.has(name))) return undefined;
    const [both = 0, shared = 0, bytes = 0] = [BOTH, SHARED, MEMORY].map((name) => numberIn(requests, name));
    const [ratio, core] = [both || numberIn(requests, RATIO), both || numberIn(requests, GPU_CORE)];
    const count = shared || Math.max(1, Math.floor(Math.max(ratio, core) / 100));
    if (ratio + bytes === 0) complain(`a share of a GPU needs ${RATIO} or ${MEMORY}`);
    if (requests.has(GPU)) complain(`a pod cannot ask both for ${GPU} and for Koordinator's GPU resources`);
    if (Math.max(ratio, core) > 100 * count || ratio % count > 0 || core % count > 0)
      complain(`${RATIO} and ${GPU_CORE} must be at most 100, or multiples of 100, or divide equally by ${SHARED}`);
    const memory = ratio > 0 ? 0 : Math.ceil(bytes / count / MIB);
    return [
      {
        container: 0,
        isInit: false,
        count,
        memory,
        percent: Math.floor(ratio / count),
        cores: Math.floor(core / count),
      },
    ];
  },
  readShares(written, cards) {
    const shares = list(fields(parseJson(ALLOCATED, written, () => {})).gpu)
      .map(fields)
      .map(({ minor = 0, resources: given }) => {
        const [card, resources] = [String(amountIn(minor)), parseResources(given)];
        const whole = cards.find(({ key }) => key === card)?.memory ?? 0;
        const memory = Math.floor(numberIn(resources, MEMORY) / MIB || (whole * numberIn(resources, RATIO)) / 100);
        return { card, memory: amountIn(memory) || 0, cores: amountIn(numberIn(resources, GPU_CORE)) || 0 };
      });
    return [shares];
  },
  annotations({ cards, request, shares }) {
    const gpu = Array.from(useOf(request, shares), ([minor, { memory, cores }]) => {
      const { percent } = request.asks[0]!;
      const ratio = percent || Math.floor((100 * memory) / cards.find(({ key }) => key === minor)!.memory);
      const resources = {
        [GPU_CORE]: `${cores}`,
        [RATIO]: `${ratio}`,
        [MEMORY]: formatQuantity('memory', BigInt(memory * MIB)),
      };
      return { minor: Number(minor), resources };
    });
    return { [ALLOCATED]: JSON.stringify({ gpu }) };
  },
};
