// Measures domains against pods, in the kernels.
import type { Cache } from '../../cache/cache.js';
import type { NodeInfo } from '../../cache/nodes.js';
import { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import { SEARCH, writeProblem } from '../../engine/search.js';
import type { Pod } from '../../model/types.js';
import { type Fitter, MAX_SEARCH_KINDS, type Arrangement } from '../fit.js';
import type { Framework } from '../framework.js';
import { NodeCache } from '../plugins/node-cache.js';
import type { Level } from './levels.js';

/** Some nodes, or with undefined all of them. */
export type Scope = readonly NodeInfo[] | undefined;

export interface Domain {
  /** Domains are numbered from 1, by the name of their first node. */
  readonly id: number;
  readonly nodes: readonly NodeInfo[];
  /** How many of each kind of pod it takes, were that kind alone. */
  readonly room: readonly number[];
  /** How many of the request's placed members it has. */
  readonly anchors: number;
}

export interface DomainRoom {
  /** The domains that have room for some pod, or hold a member. */
  readonly domains: readonly Domain[];
  readonly wanted: readonly number[];
}

interface Partition {
  /** i32 for each node: its domain, or 0. */
  readonly column: Pointer;
  readonly domains: readonly (readonly NodeInfo[])[];
}

/** How many kinds of pod are measured. Each costs a pass over the nodes, and the hardest few rank well enough. */
const MEASURED_KINDS = 16;
const MOST_COPIES = 2 ** 20;
const MAX_SEARCH_CELLS = 1_000_000;
/** What a search costs before it visits a node, in node visits. */
const SEARCH_OVERHEAD = 16_384;

export class DomainCapacity {
  readonly #cache: Cache;
  readonly #framework: Framework;
  readonly #fitter: Fitter;
  readonly #partitions: NodeCache<Partition>;

  constructor(cache: Cache, framework: Framework, fitter: Fitter) {
    this.#cache = cache;
    this.#framework = framework;
    this.#fitter = fitter;
    this.#partitions = new NodeCache(cache);
  }

  mask(arena: Arena, scope: Scope): Pointer {
    if (!scope) return 0;
    const mask = arena.mask(1);
    const { u8 } = this.#cache.engine.heap;
    for (const { slot } of scope) u8[mask + slot] = 0;
    return mask;
  }

  /** The nodes of each domain, by its id. */
  domainsOf(level: Level): Partition['domains'] {
    return this.#partition(level).domains;
  }

  /** How many of the nodes are in each domain that has any. */
  tally(level: Level, nodes: readonly NodeInfo[]): Map<number, number> {
    const { column } = this.#partition(level);
    const { i32 } = this.#cache.engine.heap;
    const counts = new Map<number, number>();
    for (const { slot } of nodes) {
      const id = i32[(column >> 2) + slot]!;
      if (id !== 0) counts.set(id, (counts.get(id) ?? 0) + 1);
    }
    return counts;
  }

  idOf(level: Level, { slot }: NodeInfo): number {
    const { column } = this.#partition(level);
    return this.#cache.engine.heap.i32[(column >> 2) + slot]!;
  }

  /** The room in each domain's part of the scope. It never counts less than there is. */
  measure(level: Level, pods: readonly Pod[], scope: Scope, anchors: readonly NodeInfo[]): DomainRoom {
    const { engine } = this.#cache;
    const groups = this.#fitter.kindsOf(pods).slice(0, MEASURED_KINDS);
    const anchored = this.tally(level, anchors);
    const { column, domains: all } = this.#partition(level);
    return engine.withArena((arena) => {
      const within = this.mask(arena, scope);
      const tables = this.#fitter.demands(arena, groups, within).map(({ codes, limit, wanted }, index) => {
        const table = arena.table(all.length);
        const request = this.#framework.job(arena, groups[index]![0]!, codes);
        engine.kernels.roomByDomain(table, column, request, engine.count, limit < wanted ? limit : MOST_COPIES);
        return table >> 2;
      });
      const { i32, u8 } = engine.heap;
      const domains: Domain[] = [];
      for (let id = 1; id < all.length; id++) {
        if (!anchored.has(id) && tables.every((table) => i32[table + id] === 0)) continue;
        const nodes = scope ? all[id]!.filter(({ slot }) => u8[within + slot] === 0) : all[id]!;
        domains.push({ id, nodes, room: tables.map((table) => i32[table + id]!), anchors: anchored.get(id) ?? 0 });
      }
      return { domains, wanted: groups.map(({ length }) => length) };
    });
  }

  /** Sorts domains by their best node's score for the pod that will be placed first. */
  sortByScore(domains: readonly Domain[], pods: readonly Pod[]): Domain[] {
    const { engine } = this.#cache;
    const pod = this.#fitter.kindsOf(pods)[0]![0]!;
    return engine.withArena((arena) => {
      const keys = this.#framework.keys(arena, pod, this.#framework.states(pod), 0) >> 3;
      const { f64 } = engine.heap;
      return domains
        .map((domain) => ({
          domain,
          key: domain.nodes.reduce((best, { slot }) => Math.max(best, f64[keys + slot]!), -1),
        }))
        .sort((a, b) => b.key - a.key)
        .map(({ domain }) => domain);
    });
  }

  /** Whether each list of nodes may hold all the pods. For pods of one kind, `measure` has checked that already. */
  async screen(pods: readonly Pod[], candidates: readonly (readonly NodeInfo[])[]): Promise<boolean[]> {
    const { engine } = this.#cache;
    const groups = this.#fitter.kindsOf(pods);
    const cells = groups.length * candidates.reduce((sum, { length }) => sum + length, 0);
    if (groups.length === 1 || groups.length > MAX_SEARCH_KINDS || cells > MAX_SEARCH_CELLS)
      return candidates.map(() => true);
    const arena = new Arena(engine);
    try {
      const searchOn = writeProblem(engine, arena, this.#fitter.demands(arena, groups, 0));
      const calls = candidates.map((nodes) => searchOn(nodes.map(({ slot }) => slot)).call);
      const hops = calls.length > 1 && engine.offer(cells + calls.length * SEARCH_OVERHEAD);
      const results = hops ? await engine.runOnWorkers(calls) : engine.runHere(calls);
      return results.map((result) => result !== SEARCH.impossible);
    } finally {
      arena.release();
    }
  }

  /** Packs several sets of pods at once, each in its own scope. Rules between pods are left to the caller. */
  pack(parts: readonly { pods: readonly Pod[]; scope: Scope }[]): Arrangement {
    const { engine, nodes } = this.#cache;
    const groupsByPart = parts.map(({ pods }) => this.#fitter.kindsOf(pods));
    const groups = groupsByPart.flat();
    const searched = parts.some(({ scope }) => !scope)
      ? nodes.ordered
      : [...new Set(parts.flatMap(({ scope }) => scope!))];
    if (groups.length > MAX_SEARCH_KINDS || groups.length * searched.length > MAX_SEARCH_CELLS) return 'cut-short';
    return engine.withArena((arena) => {
      const demands = parts.flatMap(({ scope }, index) =>
        this.#fitter.demands(arena, groupsByPart[index]!, this.mask(arena, scope)),
      );
      const slots = searched.map(({ slot }) => slot);
      return this.#fitter.pack(arena, groups, demands, slots);
    });
  }

  #partition(level: Level): Partition {
    const { engine, nodes } = this.#cache;
    return this.#partitions.get(level.key, (arena) => {
      const column = arena.table(engine.count);
      const nameOf = level.namer();
      const ids = new Map<string, number>();
      const domains: NodeInfo[][] = [[]];
      for (const nodeInfo of nodes.ordered) {
        const name = nameOf(nodeInfo.node!);
        if (name === undefined) continue;
        if (!ids.has(name)) ids.set(name, domains.push([]) - 1);
        const id = ids.get(name)!;
        domains[id]!.push(nodeInfo);
        engine.heap.i32[(column >> 2) + nodeInfo.slot] = id;
      }
      return { column, domains };
    });
  }
}
