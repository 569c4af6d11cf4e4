import type { Engine } from '../engine/engine.js';
import type { Node, Pod, Resources } from '../model/types.js';
import { Account, Sums } from './account.js';
import type { Resident, Site, Sites } from './sites.js';

/** An index over the charged pods. It sees trials too, each undone by the opposite call. */
export interface LedgerListener {
  charged(resident: Resident, sign: 1 | -1): void;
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
  readonly #sites: Sites;
  readonly #residents = new Map<string, Resident>();
  readonly #accounts = new Map<string, Account>();
  /** Stands for every resource that no node has ever had, so that made-up names cost no memory. */
  readonly #nothing: Account;
  readonly #pods: Account;

  constructor(engine: Engine, sites: Sites) {
    this.#engine = engine;
    this.#sites = sites;
    this.scoredUse = { cpu: new Sums(engine), memory: new Sums(engine) };
    this.touches = { at: engine.heap.allocate(MAX_TOUCHES * 4), length: 0, epoch: 0 };
    this.#nothing = new Account(engine);
    this.#pods = this.#open('pods');
  }

  account(resource: string): Account {
    return this.#accounts.get(resource) ?? this.#nothing;
  }

  resident(uid: string): Resident | undefined {
    return this.#residents.get(uid);
  }

  residents(): Iterable<Resident> {
    return this.#residents.values();
  }

  setNode(site: Site, node: Node | undefined): void {
    const names = new Set([...(site.node?.allocatable.keys() ?? []), ...(node?.allocatable.keys() ?? [])]);
    for (const name of names) {
      const total = node?.allocatable.get(name) ?? 0n;
      (this.#accounts.get(name) ?? (total > 0n ? this.#open(name) : undefined))?.setTotal(site.slot, total);
    }
    this.#sites.setNode(site, node);
    this.forgetTouches();
  }

  charge(pod: Pod, site: Site): void {
    const resident = { pod, site };
    this.#residents.set(pod.uid, resident);
    site.residents.push(resident);
    this.#book(resident, 1);
  }

  /** Returns the site that the pod was charged to. */
  discharge(uid: string): Site | undefined {
    const resident = this.#residents.get(uid);
    if (!resident) return undefined;
    const { residents } = resident.site;
    this.#residents.delete(uid);
    residents[residents.lastIndexOf(resident)] = residents.at(-1)!;
    residents.pop();
    this.#book(resident, -1);
    return resident.site;
  }

  /** Takes room, or with -1 gives it back, with no pod to show for it. `pods` counts only if it is listed. */
  reserve(site: Site, room: Resources, sign: 1 | -1): void {
    for (const [name, amount] of room) this.#accounts.get(name)?.reserve(site.slot, sign > 0 ? amount : -amount);
    this.touch(site);
  }

  /** Notes that a node's score or fit may have changed, for rankings made before. */
  touch({ slot }: Site): void {
    const { touches } = this;
    if (touches.length === MAX_TOUCHES) this.forgetTouches();
    this.#engine.heap.i32[(touches.at >> 2) + touches.length++] = slot;
  }

  /** Voids every ranking. */
  forgetTouches(): void {
    this.touches.length = 0;
    this.touches.epoch++;
  }

  #book(resident: Resident, sign: 1 | -1): void {
    const { requests, scored } = resident.pod.shape;
    const { slot } = resident.site;
    this.#pods.use(slot, sign > 0 ? 1n : -1n);
    for (const [name, amount] of requests) this.#accounts.get(name)?.use(slot, sign > 0 ? amount : -amount);
    this.scoredUse.cpu.add(slot, sign > 0 ? scored.placed.cpu : -scored.placed.cpu);
    this.scoredUse.memory.add(slot, sign > 0 ? scored.placed.memory : -scored.placed.memory);
    this.touch(resident.site);
    for (const listener of this.listeners) listener.charged(resident, sign);
  }

  #open(name: string): Account {
    const account = new Account(this.#engine);
    this.#accounts.set(name, account);
    for (const { pod, site } of this.#residents.values()) {
      const amount = pod.shape.requests.get(name);
      if (amount) account.use(site.slot, amount);
    }
    return account;
  }
}
