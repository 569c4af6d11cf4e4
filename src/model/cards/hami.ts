// HAMi: its register of cards, its resources, and what its device plugin reads.
import { parseJson } from '../dialects/dialect.js';
import { GPU, inUnits } from '../quantity.js';
import { commaList, fields, type Fields, list, text } from '../raw.js';
import { formatTimestamp } from '../time.js';
import type { Pod, Resources } from '../types.js';
import {
  amountIn,
  type Card,
  type CardAsk,
  type CardDialect,
  cardSet,
  type CardSet,
  type ContainerLimits,
  unknownCards,
} from './card.js';
import { readContainers, unixSeconds, writeContainers } from './vgpu-text.js';

export const NODE_LOCK = 'hami.io/mutex.lock';
export const NODE_LABEL = 'hami.io/vgpu-node';
const REGISTER = 'hami.io/node-nvidia-register';
const [MEMORY, PERCENT, CORES] = ['nvidia.com/gpumem', 'nvidia.com/gpumem-percentage', 'nvidia.com/gpucores'];

/** The fields of the form that HAMi wrote up to 2.7. */
const OLD_FIELDS = ['id', 'count', 'devmem', 'devcore', 'type', 'numa', 'health', 'index', 'mode'];

export function readHamiCards(annotations: Fields, allocatable: Resources): CardSet | undefined {
  const written = text(annotations[REGISTER])?.trim();
  if (!written || !allocatable.get(GPU)) return undefined;
  const isJson = written.startsWith('[');
  let problem: string | undefined;
  const entries = isJson
    ? list(parseJson(REGISTER, written, (message) => (problem = message))).map(fields)
    : written
        .split(':')
        .filter(Boolean)
        .map((entry): Fields => Object.fromEntries(entry.split(',').map((value, at) => [OLD_FIELDS[at] ?? '', value])));
  if (problem) return unknownCards('hami', problem);
  const cordoned = commaList(annotations['hami.io/device-cordon']);
  const cards = entries.map(({ id: name, count = 0, devmem, devcore = 0, type, numa, health, mode }): Card => {
    const id = text(name) ?? '';
    return {
      id,
      key: id,
      model: text(type) ?? '',
      mode: text(mode) ?? 'hami-core',
      numa: amountIn(numa) || 0,
      slots: amountIn(count),
      memory: amountIn(devmem),
      cores: amountIn(devcore),
      state: text(health) !== 'true' ? 'unhealthy' : cordoned?.includes(id) ? 'cordoned' : 'open',
    };
  });
  return cardSet('hami', REGISTER, cards, isJson);
}

/** With the defaults of HAMi's webhook, which leaves alone a pod that names its scheduler. */
export function gpuAsks(containers: readonly ContainerLimits[]): CardAsk[] {
  return containers.flatMap(({ limits, isInit }, container) => {
    const [memory = 0, percent = 0, cores] = [MEMORY, PERCENT, CORES].map((name) =>
      limits.has(name) ? Number(limits.get(name)) : undefined,
    );
    const count = limits.has(GPU)
      ? Math.ceil(inUnits(GPU, limits.get(GPU)!))
      : Math.sign(memory + percent + (cores ?? 0));
    const isWhole = memory === 0 && (percent === 0 || percent >= 100);
    return count === 0
      ? []
      : {
          container,
          isInit,
          count,
          memory,
          percent: isWhole ? 100 : percent,
          cores: Math.min(100, cores ?? (isWhole ? 100 : 0)),
        };
  });
}

export const hamiCards: CardDialect = {
  allocationKey: 'hami.io/vgpu-devices-allocated',
  phaseKey: 'hami.io/bind-phase',
  asks: (containers, requests) =>
    [MEMORY, PERCENT, CORES].some((name) => requests.has(name)) ? gpuAsks(containers) : undefined,
  readShares: readContainers,
  annotations(allotment, now) {
    const devices = `${writeContainers(allotment).join(';')};`;
    return {
      [NODE_LABEL]: allotment.node,
      'hami.io/vgpu-time': unixSeconds(now),
      'hami.io/vgpu-devices-allocated': devices,
      'hami.io/vgpu-devices-to-allocate': devices,
      'hami.io/bind-phase': 'allocating',
      'hami.io/bind-time': unixSeconds(now),
    };
  },
};

export interface NodeLock {
  /** NaN if it cannot be read. */
  readonly at: number;
  /** An old lock is a bare time. */
  readonly holder: { readonly namespace: string; readonly name: string } | undefined;
}

export function parseLock(written: string): NodeLock {
  const [at = '', namespace, name] = written.split(',');
  return { at: Date.parse(at), holder: namespace && name ? { namespace, name } : undefined };
}

export const formatLock = ({ namespace, name }: Pod, at: number): string =>
  `${formatTimestamp(at)},${namespace},${name}`;
