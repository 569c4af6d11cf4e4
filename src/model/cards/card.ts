// The one model that HAMi's, Volcano's and Koordinator's GPU cards are read into.
import type { Complain } from '../raw.js';
import type { Resources } from '../types.js';

export type CardDialectName = 'hami' | 'volcano' | 'koordinator';

/** A node's cards are the bits of one word. */
export const MOST_CARDS = 32;
/** No amount of memory, cores or slots is larger, so that sums stay within the kernels' integers. */
export const LARGEST_AMOUNT = 2 ** 24;

export interface Card {
  readonly id: string;
  /** What an allocation calls it. */
  readonly key: string;
  readonly model: string;
  readonly mode: string;
  readonly numa: number;
  /** How many containers may share it. */
  readonly slots: number;
  /** In MiB, or for Volcano in its plugin's own unit. */
  readonly memory: number;
  /** Percent of its compute. */
  readonly cores: number;
  readonly state: 'open' | 'unhealthy' | 'cordoned';
}

export interface CardSet {
  readonly dialect: CardDialectName;
  readonly cards: readonly Card[];
  /** Whether its agent gives cards to init containers. */
  readonly servesInit: boolean;
  /** Why the node's cards are not known. */
  readonly problem: string | undefined;
}

/** What one container asks of each of `count` cards. */
export interface CardAsk {
  /** Its place among the pod's containers, init containers first. */
  readonly container: number;
  /** It ends before the others start. */
  readonly isInit: boolean;
  readonly count: number;
  /** With 0, it takes `percent` of the card's memory. */
  readonly memory: number;
  readonly percent: number;
  readonly cores: number;
}

export interface CardRules {
  /** Parts of a model's name, in upper case. */
  readonly models?: readonly string[] | undefined;
  readonly notModels?: readonly string[] | undefined;
  readonly ids?: readonly string[] | undefined;
  readonly notIds?: readonly string[] | undefined;
  readonly modes?: readonly string[] | undefined;
  /** A card must have more memory than this. */
  readonly largerThan?: number;
  /** A container's cards must share a NUMA node. */
  readonly sameNuma?: boolean;
  /** `mutex` requires idle cards. */
  readonly cardPolicies?: readonly string[] | undefined;
  readonly nodePolicy?: string | undefined;
  /** No other member of its gang may be on its cards. */
  readonly apartFromGang?: boolean;
}

export interface CardRequest extends CardRules {
  /** Undefined for whole GPUs, which a node with no cards gives too. */
  readonly dialect: CardDialectName | undefined;
  readonly asks: readonly CardAsk[];
  /** The most shares that it has at one time. */
  readonly count: number;
  readonly initContainers: number;
  readonly containers: number;
  /** Equal for requests that may use the same cards, whatever is free. */
  readonly key: string;
}

/** One container's part of one card. */
export interface CardShare {
  readonly card: string;
  /** Its index in the request's `asks`. */
  readonly ask: number;
  readonly memory: number;
  readonly cores: number;
}

/** What a bound pod's annotations say, by the dialect that they belong to. */
export interface Handover {
  readonly allocations: Readonly<Partial<Record<CardDialectName, string>>>;
  /** How far the node's device plugin has got with it. */
  readonly phase: string | undefined;
}

export interface ContainerLimits {
  readonly limits: Resources;
  readonly isInit: boolean;
}

export interface Allotment {
  readonly node: string;
  readonly cards: readonly Card[];
  readonly request: CardRequest;
  readonly shares: readonly CardShare[];
}

export interface CardDialect {
  /** The annotation that the ledger is rebuilt from. */
  readonly allocationKey: string;
  readonly phaseKey?: string;
  /** Undefined unless the pod uses one of the dialect's own resources. */
  asks(containers: readonly ContainerLimits[], requests: Resources, complain: Complain): CardAsk[] | undefined;
  /** For each container that has any. */
  readShares(written: string, cards: readonly Card[]): Omit<CardShare, 'ask'>[][];
  /** What the node's agent needs on the pod. */
  annotations(allotment: Allotment, now: number): Record<string, string>;
}

export const memoryOf = ({ memory, percent }: CardAsk, card: Pick<Card, 'memory'>): number =>
  memory || Math.floor((card.memory * percent) / 100);

/** A whole number within bounds, or else NaN. */
export function amountIn(written: unknown): number {
  const amount = typeof written === 'string' && /^\d+$/.test(written) ? Number(written) : written;
  return Number.isInteger(amount) && (amount as number) >= 0 && (amount as number) <= LARGEST_AMOUNT
    ? (amount as number)
    : NaN;
}

/** The set, or why these cards cannot be trusted. `source` names where they were read. */
export function cardSet(
  dialect: CardDialectName,
  source: string,
  cards: readonly Card[],
  servesInit: boolean,
): CardSet {
  const bad = cards.findIndex(
    ({ id, slots, memory, cores }) => !/^[^,:;\s]+$/.test(id) || !(slots + cores >= 0 && memory > 0),
  );
  let problem: string | undefined;
  if (bad >= 0) problem = `card ${bad} lacks an id, or a whole number for its slots, memory or cores`;
  else if (new Set(cards.map(({ key }) => key)).size < cards.length) problem = 'it lists a card twice';
  else if (cards.length > MOST_CARDS) problem = `it lists more than the limit of ${MOST_CARDS} cards`;
  return problem
    ? unknownCards(dialect, `${source} is malformed: ${problem}`)
    : { dialect, cards, servesInit, problem };
}

export const unknownCards = (dialect: CardDialectName, problem: string): CardSet => ({
  dialect,
  cards: [],
  servesInit: false,
  problem,
});

export interface CardUse {
  slots: number;
  memory: number;
  cores: number;
}

/** By card: the larger of the init containers' peak and the other containers' sum. */
export function useOf({ asks }: CardRequest, shares: readonly CardShare[]): Map<string, CardUse> {
  const uses = new Map<string, CardUse>();
  for (const isInit of [false, true]) {
    for (const { card, ask, memory, cores } of shares) {
      if (asks[ask]!.isInit !== isInit) continue;
      const use = uses.get(card) ?? { slots: 0, memory: 0, cores: 0 };
      const join = isInit ? Math.max : (a: number, b: number): number => a + b;
      uses.set(card, { slots: join(use.slots, 1), memory: join(use.memory, memory), cores: join(use.cores, cores) });
    }
  }
  return uses;
}
