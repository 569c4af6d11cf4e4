// What a pod asks of GPU cards, in whichever dialect, and what it says that it was given.
import { GPU, isCardResource, parseResources } from '../quantity.js';
import { commaList, type Complain, fields, type Fields, list, text } from '../raw.js';
import { variantOf } from '../shape-variant.js';
import type { Resources, Shape } from '../types.js';
import {
  type CardAsk,
  type CardDialect,
  type CardDialectName,
  type CardRequest,
  type CardSet,
  type CardShare,
  type Handover,
  LARGEST_AMOUNT,
  memoryOf,
} from './card.js';
import { gpuAsks, hamiCards } from './hami.js';
import { koordinatorCards } from './koordinator-device.js';
import { volcanoCards } from './volcano-vgpu.js';

export const CARD_DIALECTS: Readonly<Record<CardDialectName, CardDialect>> = {
  hami: hamiCards,
  volcano: volcanoCards,
  koordinator: koordinatorCards,
};
const NAMES = Object.keys(CARD_DIALECTS) as CardDialectName[];

/** Undefined if the pod asks for no GPU. */
export function parseCardRequest(spec: Fields, requests: Resources, complain: Complain): CardRequest | undefined {
  if (!requests.has(GPU) && ![...requests.keys()].some(isCardResource)) return undefined;
  const initContainers = list(spec.initContainers).length;
  const containers = [...list(spec.initContainers), ...list(spec.containers)]
    .map(fields)
    .map(({ resources, restartPolicy }, at) => ({
      limits: parseResources({ ...fields(fields(resources).requests), ...fields(fields(resources).limits) }),
      isInit: at < initContainers && restartPolicy !== 'Always',
    }));
  const found = NAMES.flatMap((dialect) => {
    const asks = CARD_DIALECTS[dialect].asks(containers, requests, complain);
    return asks ? { dialect, asks } : [];
  });
  if (found.length > 1) complain(`it mixes the GPU resources of ${found.map(({ dialect }) => dialect).join(' and ')}`);
  const { dialect, asks: wanted } = found[0] ?? { dialect: undefined, asks: gpuAsks(containers) };
  if (wanted.length === 0) return undefined;
  const bounded = (amount: number): number => Math.min(amount, LARGEST_AMOUNT + 1);
  const asks = wanted.map((ask) => ({
    ...ask,
    count: bounded(ask.count),
    memory: bounded(ask.memory),
    percent: Math.min(100, ask.percent),
  }));
  const count = peakOf(asks, (ask) => ask.count);
  const key = `${dialect} ${asks.some(({ container }) => container < initContainers)}`;
  return { dialect, asks, count, initContainers, containers: containers.length, key };
}

/** The larger of the most that an init container takes, and what the others take together. */
export function peakOf(asks: readonly CardAsk[], amountOf: (ask: CardAsk) => number): number {
  const together = asks.reduce((sum, ask) => sum + (ask.isInit ? 0 : amountOf(ask)), 0);
  return asks.reduce((most, ask) => Math.max(most, ask.isInit ? amountOf(ask) : 0), together);
}

const RULE_KEYS = [
  'nvidia.com/use-gputype',
  'nvidia.com/nouse-gputype',
  'nvidia.com/use-gpuuuid',
  'nvidia.com/nouse-gpuuuid',
  'nvidia.com/vgpu-mode',
  'volcano.sh/vgpu-use-gpuuuid',
  'volcano.sh/vgpu-nouse-gpuuuid',
  'volcano.sh/vgpu-mode',
  'nvidia.com/numa-bind',
  'hami.io/gpu-scheduler-policy',
  'hami.io/node-scheduler-policy',
  'volcano.sh/vgpu-podgroup-policy',
];

/** The shape with the choice of cards that the pod's annotations make. */
export function withCardRules(shape: Shape, annotations: Fields): Shape {
  const request = shape.cards;
  if (!request || RULE_KEYS.every((key) => annotations[key] === undefined)) return shape;
  const written = RULE_KEYS.map((key) => text(annotations[key]));
  const key = JSON.stringify(written);
  return variantOf(shape, key, () => {
    const [models, notModels] = written.slice(0, 2).map((one) => commaList(one?.toUpperCase()));
    const [ids, notIds, modes] = written.slice(request.dialect === 'volcano' ? 5 : 2).map(commaList);
    const [numa, cardPolicy, nodePolicy, groupPolicy] = written.slice(8);
    const choice = { models, notModels, ids, notIds, modes };
    // Only HAMi knows the model or the id of a whole GPU.
    const dialect = request.dialect ?? (Object.values(choice).some(Boolean) ? 'hami' : undefined);
    const rules = {
      sameNuma: /^(1|t|true)$/i.test(numa ?? ''),
      cardPolicies: commaList(cardPolicy),
      nodePolicy,
      apartFromGang: groupPolicy === 'spread',
    };
    return { cards: { ...request, ...choice, ...rules, dialect, key: request.key + key } };
  });
}

/** A bit for each of a node's cards that the request may use, however full it is. */
export function usableCards({ dialect, cards, servesInit }: CardSet, request: CardRequest): number {
  const { models, notModels, ids, notIds, modes, asks, initContainers, largerThan = 0 } = request;
  if (request.dialect ? request.dialect !== dialect : dialect === 'volcano') return 0;
  if (!servesInit && asks.some(({ container }) => container < initContainers)) return 0;
  return cards.reduce((bits, { id, model, mode, state, memory }, at) => {
    const isOf = (parts: readonly string[]): boolean => parts.some((part) => model.toUpperCase().includes(part));
    const isChosen =
      (!models || isOf(models)) &&
      !(notModels && isOf(notModels)) &&
      (ids?.includes(id) ?? true) &&
      !notIds?.includes(id) &&
      memory > largerThan &&
      (modes?.includes(mode) ?? true);
    return state === 'open' && mode !== 'mig' && isChosen ? bits | (1 << at) : bits;
  }, 0);
}

/** For a bound pod. An edit cannot take back or move what it was given. */
export function parseHandover(
  annotations: Fields,
  { dialect }: CardRequest,
  previous: Handover | undefined,
): Handover | undefined {
  const written = previous
    ? []
    : NAMES.flatMap((name) => {
        const allocation = text(annotations[CARD_DIALECTS[name].allocationKey]);
        return allocation ? [[name, allocation] as const] : [];
      });
  if (!previous && written.length === 0) return undefined;
  const phase = text(annotations[(dialect === 'volcano' ? volcanoCards : hamiCards).phaseKey!]);
  return previous && previous.phase === phase
    ? previous
    : { allocations: previous?.allocations ?? Object.fromEntries(written), phase };
}

/** The shares that an annotation names. A pod has no more of them than it asked for, and none is smaller. */
export function sharesIn(written: string, { dialect, cards }: CardSet, { asks }: CardRequest): CardShare[] {
  const given = CARD_DIALECTS[dialect].readShares(written, cards);
  // Koordinator lists the cards of all containers together.
  const byAsk =
    dialect === 'koordinator'
      ? asks.map(({ isInit, count }) => (isInit ? given[0]!.slice(-count) : given[0]!.splice(0, count)))
      : given;
  return asks.flatMap((wanted, ask) =>
    (byAsk[ask] ?? []).slice(0, wanted.count).flatMap((share) => {
      const card = cards.find(({ key }) => key === share.card);
      // HAMi may be set to give less than the whole card by default.
      const least = card && (wanted.memory > 0 || wanted.percent < 100) ? memoryOf(wanted, card) : 0;
      return card ? { ...share, ask, memory: Math.max(share.memory, Math.min(least, card.memory)) } : [];
    }),
  );
}
