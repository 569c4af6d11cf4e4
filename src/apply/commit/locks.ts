// Binding on nodes that admit one GPU pod at a time.
import type { Failure } from '../../kube/api.js';
import type { Context } from './context.js';
import type { NodeAgents } from './contract.js';
import type { Member } from './member.js';

/** Gives commits their nodes in the order in which they came, so that two never take turns on one node. */
export class Turns {
  readonly #last = new Map<string, Promise<void>>();

  /** Resolves, once the commits ahead have ended, with the function that ends this one's turn. */
  async take(nodes: ReadonlySet<string>): Promise<() => void> {
    const ahead = Array.from(nodes, (node) => this.#last.get(node));
    let end!: () => void;
    const turn = new Promise<void>((resolve) => (end = resolve));
    for (const node of nodes) this.#last.set(node, turn);
    await Promise.all(ahead);
    return () => {
      for (const node of nodes) if (this.#last.get(node) === turn) this.#last.delete(node);
      end();
    };
  }
}

export interface Admitted {
  /** The members that may be bound now. */
  readonly members: readonly Member[];
  /** The nodes that someone else has, each with a message. */
  readonly busy: ReadonlyMap<string, string>;
  readonly failures: ReadonlyMap<Member, Failure>;
}

/** The locks of one commit. */
export class Locks {
  /** The member that each node's lock may name. It stays first on that node until it is bound. */
  readonly #heads = new Map<string, Member>();

  constructor(
    private readonly context: Context,
    private readonly agents: NodeAgents,
  ) {}

  /** Locks each node for one member. With `allOrNone`, none is admitted unless every node could be locked. */
  async admit(batch: readonly Member[], allOrNone: boolean): Promise<Admitted> {
    const { host, window } = this.context;
    const members: Member[] = [];
    const heads = new Map<string, Member>();
    for (const member of batch) {
      const node = member.stillUnbound() ? host.roomFor(member.pod) : undefined;
      if (node === undefined || !this.agents.needsLock(member.pod, node)) members.push(member);
      else if (!heads.has(node) || this.#heads.get(node) === member) heads.set(node, member);
    }
    for (const [node, member] of this.#heads) if (heads.get(node) !== member) this.#release(node);
    const [busy, failures] = [new Map<string, string>(), new Map<Member, Failure>()];
    await window.each(
      [...heads],
      async ([node, member]) => {
        this.#heads.set(node, member);
        const outcome = await this.agents.lock(member.pod, node);
        if (outcome === undefined) members.push(member);
        else if (typeof outcome === 'string') busy.set(node, outcome);
        else failures.set(member, outcome);
      },
      !allOrNone,
    );
    if (!allOrNone || busy.size + failures.size === 0) return { members, busy, failures };
    this.releaseAll();
    return { members: [], busy, failures };
  }

  /** Whether the member may be bound to this node, which it may have moved to since it was admitted. */
  allows(member: Member, node: string): boolean {
    return this.#heads.get(node) === member || !this.agents.needsLock(member.pod, node);
  }

  releaseAll(): void {
    for (const node of this.#heads.keys()) this.#release(node);
  }

  #release(node: string): void {
    this.agents.unlock(this.#heads.get(node)!.pod);
    this.#heads.delete(node);
  }
}
