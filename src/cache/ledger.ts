import type { Engine } from '../engine/engine.js';
import type { Node, Pod, Resources } from '../model/types.js';
import { Account, Sums } from './account.js';
import type { PodInfo, NodeInfo, Nodes } from './nodes.js';

/** An index over the charged pods. It sees transactions too, each undone by the opposite call. */
export interface LedgerListener {
  charged(podInfo: PodInfo, sign: 1 | -1): void;
}

const MAX_TOUCHES = 2048;

/** What each node has and what is charged to it. */
export class Ledger {
  /** What NodeResourcesFit's score counts as used, which has defaults for containers that ask for nothing. */
  readonly scoredUse: Readonly<Record<'cpu' | 'memory', Sums>>;
  readonly listeners: LedgerListener[] = [];
  /** The slots changed since `forgetTouches`, as u32 at `at`. A full log starts again under a new `epoch`. */
  readonly touches: { readonly at: number; length: number; epoch: number };
  readonly #engine: Engine;
  readonly #nodes: Nodes;
  readonly #podInfos = new Map<string, PodInfo>();
  readonly #accounts = new Map<string, Account>();
  /** Stands for every resource that no node has ever had, so that made-up names cost no memory. */
  readonly #nothing: Account;
  readonly #pods: Account;

  constructor(engine: Engine, nodes: Nodes) {
    this.#engine = engine;
    this.#nodes = nodes;
    this.scoredUse = { cpu: new Sums(engine), memory: new Sums(engine) };
    this.touches = { at: engine.heap.allocate(MAX_TOUCHES * 4), length: 0, epoch: 0 };
    this.#nothing = new Account(engine);
    this.#pods = this.#open('pods');
  }

  account(resource: string): Account {
    return this.#accounts.get(resource) ?? this.#nothing;
  }

  podInfo(uid: string): PodInfo | undefined {
    return this.#podInfos.get(uid);
  }

  podInfos(): Iterable<PodInfo> {
    return this.#podInfos.values();
  }

  setNode(nodeInfo: NodeInfo, node: Node | undefined): void {
    const names = new Set([...(nodeInfo.node?.allocatable.keys() ?? []), ...(node?.allocatable.keys() ?? [])]);
    for (const name of names) {
      const total = node?.allocatable.get(name) ?? 0n;
      (this.#accounts.get(name) ?? (total > 0n ? this.#open(name) : undefined))?.setTotal(nodeInfo.slot, total);
    }
    this.#nodes.setNode(nodeInfo, node);
    this.forgetTouches();
  }

  charge(pod: Pod, nodeInfo: NodeInfo): void {
    const podInfo = { pod, nodeInfo };
    this.#podInfos.set(pod.uid, podInfo);
    nodeInfo.podInfos.push(podInfo);
    this.#book(podInfo, 1);
  }

  /** Returns the node that the pod was charged to. */
  discharge(uid: string): NodeInfo | undefined {
    const podInfo = this.#podInfos.get(uid);
    if (!podInfo) return undefined;
    const { podInfos } = podInfo.nodeInfo;
    this.#podInfos.delete(uid);
    podInfos[podInfos.lastIndexOf(podInfo)] = podInfos.at(-1)!;
    podInfos.pop();
    this.#book(podInfo, -1);
    return podInfo.nodeInfo;
  }

  /** Takes room, or with -1 gives it back, with no pod to show for it. `pods` counts only if it is listed. */
  reserve(nodeInfo: NodeInfo, room: Resources, sign: 1 | -1): void {
    for (const [name, amount] of room) this.#accounts.get(name)?.reserve(nodeInfo.slot, sign > 0 ? amount : -amount);
    this.touch(nodeInfo);
  }

  /** Notes that a node's score or fit may have changed, for rankings made before. */
  touch({ slot }: NodeInfo): void {
    const { touches } = this;
    if (touches.length === MAX_TOUCHES) this.forgetTouches();
    this.#engine.heap.i32[(touches.at >> 2) + touches.length++] = slot;
  }

  /** Voids every ranking. */
  forgetTouches(): void {
    this.touches.length = 0;
    this.touches.epoch++;
  }

  #book(podInfo: PodInfo, sign: 1 | -1): void {
    const { requests, scored } = podInfo.pod.shape;
    const { slot } = podInfo.nodeInfo;
    this.#pods.use(slot, sign > 0 ? 1n : -1n);
    for (const [name, amount] of requests) this.#accounts.get(name)?.use(slot, sign > 0 ? amount : -amount);
    this.scoredUse.cpu.add(slot, sign > 0 ? scored.placed.cpu : -scored.placed.cpu);
    this.scoredUse.memory.add(slot, sign > 0 ? scored.placed.memory : -scored.placed.memory);
    this.touch(podInfo.nodeInfo);
    for (const listener of this.listeners) listener.charged(podInfo, sign);
  }

  #open(name: string): Account {
    const account = new Account(this.#engine);
    this.#accounts.set(name, account);
    for (const { pod, nodeInfo } of this.#podInfos.values()) {
      const amount = pod.shape.requests.get(name);
      if (amount) account.use(nodeInfo.slot, amount);
    }
    return account;
  }
}
