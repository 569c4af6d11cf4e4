import { createRequire } from 'node:module';
import { isDeepStrictEqual } from 'node:util';
import type * as Re2 from 're2js';
import { compareText } from '../model/intern.js';
import { quote } from '../model/raw.js';
import { matches } from '../model/selector.js';
import { type HyperNode, type Members, parseHyperNode } from '../model/topology.js';
import type { Node } from '../model/types.js';
import { Store } from './store.js';
import type { Cache } from './cache.js';
import { NodeFinder } from './node-finder.js';

/** A HyperNode with its selectors worked out. */
interface Entry {
  readonly spec: HyperNode;
  readonly problem: string | undefined;
  readonly selectsNode: (node: Node) => boolean;
  readonly childPatterns: readonly NameTest[];
  /** The names of the nodes that it selects itself. */
  readonly nodes: Set<string>;
}

export interface Tree {
  /** The HyperNodes that can be used, by tier and then by name. */
  readonly sound: readonly HyperNode[];
  readonly children: ReadonlyMap<string, readonly string[]>;
  /** What is wrong with the first that cannot. */
  readonly problem: string | undefined;
}

type NameTest = (name: string) => boolean;

/** Volcano's HyperNodes. No selector is run until a gang asks for a tier. */
export class HyperNodes {
  readonly store: Store<HyperNode>;
  readonly #cache: Cache;
  readonly #entries = new Map<string, Entry>();
  #tree: Tree | undefined;

  constructor(cache: Cache) {
    const changed = (): void => void cache.events.emit('topology');
    this.#cache = cache;
    this.store = new Store('hyperNode', {
      parse: parseHyperNode,
      changed: (after, before, name) => {
        if (isDeepStrictEqual(after, before)) return;
        this.#entries.delete(name);
        this.#tree = undefined;
        changed();
      },
      availabilityChanged: changed,
    });
    cache.events.on('node', (after, before) => {
      for (const { selectsNode, nodes } of this.#entries.values()) {
        if (after && selectsNode(after)) nodes.add(after.name);
        else nodes.delete((after ?? before)!.name);
      }
    });
  }

  get tree(): Tree {
    return (this.#tree ??= this.#grow());
  }

  /** For each node, the highest HyperNode of at most this tier that holds it. Of two, the first by name. */
  holders(tier: number): Map<string, string> {
    const { sound, children } = this.tree;
    const holders = new Map<string, string>();
    const seen = new Set<string>();
    for (const top of sound.filter((one) => one.tier <= tier).sort((a, b) => b.tier - a.tier)) {
      for (const pending = [top.name]; pending.length > 0;) {
        const name = pending.pop()!;
        if (seen.has(name)) continue;
        seen.add(name);
        for (const node of this.#entry(name).nodes) if (!holders.has(node)) holders.set(node, top.name);
        for (const child of children.get(name)!) pending.push(child);
      }
    }
    return holders;
  }

  #grow(): Tree {
    const { items } = this.store;
    const names = [...items.keys()].sort(compareText);
    const finder = new NodeFinder(this.#cache.nodes.ordered);
    for (const [name, spec] of items) if (!this.#entries.has(name)) this.#entries.set(name, resolve(spec, finder));
    const children = new Map<string, string[]>();
    const parents = new Map(names.map((name) => [name, [] as string[]]));
    for (const name of names) {
      const { spec, childPatterns } = this.#entry(name);
      const matched = childPatterns.flatMap((test) => names.filter((other) => other !== name && test(other)));
      children.set(name, [...new Set([...spec.children.names.filter((child) => items.has(child)), ...matched])]);
      for (const child of children.get(name)!) parents.get(child)!.push(name);
    }

    // From the leaves up. Whatever is never reached is in a cycle, or above one.
    const awaited = new Map(names.map((name) => [name, children.get(name)!.length]));
    const reached = names.filter((name) => awaited.get(name) === 0);
    for (const name of reached) {
      awaited.delete(name);
      for (const parent of parents.get(name)!) {
        awaited.set(parent, awaited.get(parent)! - 1);
        if (awaited.get(parent) === 0) reached.push(parent);
      }
    }
    const faulty = names.find((name) => this.#entry(name).problem);
    const fault = faulty && `HyperNode ${quote(faulty)} ${this.#entry(faulty).problem}`;
    return {
      sound: reached
        .filter((name) => !this.#entry(name).problem)
        .map((name) => items.get(name)!)
        .sort((a, b) => a.tier - b.tier || compareText(a.name, b.name)),
      children,
      problem: awaited.size > 0 ? describeCycle(new Set(awaited.keys()), children) : fault,
    };
  }

  #entry(name: string): Entry {
    return this.#entries.get(name)!;
  }
}

function resolve(spec: HyperNode, finder: NodeFinder): Entry {
  let { problem } = spec;
  const compileAll = ({ patterns }: Members): NameTest[] =>
    patterns.flatMap((pattern) => {
      try {
        return [compile(pattern)];
      } catch {
        problem ??= `has the invalid pattern ${quote(pattern)}`;
        return [];
      }
    });
  const [nodePatterns, childPatterns] = [compileAll(spec.nodes), compileAll(spec.children)];
  const { selectors } = spec.nodes;
  const named = new Set(spec.nodes.names);
  const selectsNode = ({ name, labels }: Node): boolean =>
    named.has(name) || nodePatterns.some((test) => test(name)) || selectors.some((one) => matches(one, labels));

  const likely = [
    ...spec.nodes.patterns.flatMap((pattern) => finder.withPrefix(prefixOf(pattern))),
    ...selectors.flatMap((selector) => finder.mayMatch(selector)),
  ];
  const nodes = new Set([...named, ...likely.filter(selectsNode).map(({ name }) => name)]);
  return { spec, problem, selectsNode, childPatterns, nodes };
}

/** Letters that every match begins with. */
const prefixOf = (pattern: string): string =>
  pattern.includes('|') ? '' : (/^\^([\w-]+)(?![*?{])/.exec(pattern)?.[1] ?? '');

/** Go's syntax, in linear time. The library is loaded only by a cluster that has such a pattern. */
function compile(pattern: string): NameTest {
  const { RE2JS } = createRequire(import.meta.url)('re2js') as typeof Re2;
  const compiled = RE2JS.compile(pattern);
  const prefix = prefixOf(pattern);
  return (name) => name.startsWith(prefix) && compiled.matcher(name).find();
}

function describeCycle(stuck: ReadonlySet<string>, children: Tree['children']): string {
  const path = new Set<string>();
  let [name] = stuck;
  for (; !path.has(name!); name = children.get(name!)!.find((child) => stuck.has(child))) path.add(name!);
  const cycle = [...path].slice([...path].indexOf(name!));
  return `the HyperNodes ${cycle.slice(0, 5).map(quote).join(', ')} form a cycle`;
}
