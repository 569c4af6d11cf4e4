// The sets of nodes to try for one topology request, best first.
import type { NodeInfo } from '../../cache/nodes.js';
import type { Pod } from '../../model/types.js';
import { cover, holds, slack } from './cover.js';
import type { DomainRequest } from './requests.js';
import type { Level } from './levels.js';
import type { Domain, Scope, DomainRoom, DomainCapacity } from './domain-capacity.js';

/** How many domains go to the gang-fit kernel at once, after the first has been tried alone. */
const BATCH = 16;

/** Yields candidates lazily. The caller must restore the ledger before it asks for the next. */
export class Candidates {
  readonly #domainCapacity: DomainCapacity;
  readonly #request: DomainRequest;
  readonly #pods: readonly Pod[];

  constructor(domainCapacity: DomainCapacity, request: DomainRequest, pods: readonly Pod[]) {
    this.#domainCapacity = domainCapacity;
    this.#request = request;
    this.#pods = pods;
  }

  async *within(scope: Scope): AsyncGenerator<Scope> {
    const { ladder, anchors, byScore } = this.#request;
    const { levels, hard } = ladder;
    const pinned = hard ? this.#domainCapacity.tally(levels.at(-1)!, anchors).size > 0 : anchors.length > 0;
    let below: DomainRoom | undefined;
    for (const [height, level] of levels.entries()) {
      const measured = this.#domainCapacity.measure(level, this.#pods, scope, anchors);
      const enough = measured.domains.filter(
        (domain) => holds(domain, measured.wanted) && (!pinned || domain.anchors > 0),
      );
      const ranked = byScore
        ? this.#domainCapacity.sortByScore(enough, this.#pods)
        : this.#rank(enough, level, measured, below);
      for (let from = 0, size = 1; from < ranked.length; from += size, size = BATCH) {
        const batch = ranked.slice(from, from + size).map(({ nodes }) => nodes);
        const passed = await this.#domainCapacity.screen(this.#pods, batch);
        for (const nodes of batch.filter((_, index) => passed[index])) yield* this.#narrowed(nodes, height);
      }
      below = measured;
    }
    if (!hard) yield* this.#narrowed(scope, byScore ? 0 : levels.length);
  }

  /** Sorts by members already there, then fewest subdomains needed, then the tightest fit with the surplus. */
  #rank(domains: readonly Domain[], level: Level, { wanted }: DomainRoom, below: DomainRoom | undefined): Domain[] {
    const parts = new Map<number, Domain[]>(below && domains.map(({ id }) => [id, []]));
    for (const part of below?.domains ?? [])
      if (part.nodes.length > 0) parts.get(this.#domainCapacity.idOf(level, part.nodes[0]!))?.push(part);
    const hoped = this.#request.waiting / this.#pods.length;
    return domains
      .map((domain) => {
        const room = slack(domain, wanted);
        const pieces = below ? (cover(parts.get(domain.id)!, wanted)?.chosen.length ?? this.#pods.length + 1) : 1;
        return { domain, pieces, lack: Math.max(hoped - room, 0), room };
      })
      .sort((a, b) => b.domain.anchors - a.domain.anchors || a.pieces - b.pieces || a.lack - b.lack || a.room - b.room)
      .map(({ domain }) => domain);
  }

  /** Parts of the scope that span few domains of the levels under `height`, and last the scope itself. */
  async *#narrowed(scope: Scope, height: number): AsyncGenerator<Scope> {
    const { ladder, anchors } = this.#request;
    if (height === 0) return yield scope;
    const { domains, wanted } = this.#domainCapacity.measure(ladder.levels[height - 1]!, this.#pods, scope, anchors);
    const found = cover(domains, wanted);
    for (const nodes of found ? widenings(found.chosen, found.spare) : []) {
      const [passed] = await this.#domainCapacity.screen(this.#pods, [nodes]);
      if (passed) yield* this.#narrowed(nodes, height - 1);
    }
    yield scope;
  }
}

/** Enough total room may still not fit the pods. So swap the last domain for the roomiest, then add more. */
function* widenings(chosen: readonly Domain[], spare: readonly Domain[]): Generator<readonly NodeInfo[]> {
  const nodesOf = (domains: readonly Domain[]): NodeInfo[] => domains.flatMap(({ nodes }) => nodes);
  yield nodesOf(chosen);
  if (spare.length > 0 && chosen.at(-1)!.anchors === 0) yield nodesOf([...chosen.slice(0, -1), spare[0]!]);
  for (let more = 1; more < spare.length; more = Math.ceil(more * 1.5))
    yield nodesOf([...chosen, ...spare.slice(0, more)]);
}
