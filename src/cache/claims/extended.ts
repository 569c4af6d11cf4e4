import { consumption, parseValues } from '../../model/claims/capacity.js';
import { Program } from '../../model/claims/cel/program.js';
import type { DeviceClaim } from '../../model/claims/device-claim.js';
import type { Device, Slice } from '../../model/claims/devices.js';
import { EXTENDED_ENTRY } from '../../model/claims/extended-claim.js';
import { reaches } from '../../model/claims/reach.js';
import { compareText } from '../../model/intern.js';
import { unitOf } from '../../model/quantity.js';
import { NONE } from '../../model/raw.js';
import type { Node, Pod } from '../../model/types.js';
import { MultiMap, tally } from '../../util/multimap.js';
import type { Cache } from '../cache.js';

const IMPLICIT = 'deviceclass.resource.kubernetes.io/';
/** Stands for no limit, on a shared device that has no capacities. */
const MOST_SHARES = 1024;

/**
 * Extended resources that a DeviceClass serves. A node that lacks one counts as having as many as its devices could
 * give, so that queues, holds and scores need know nothing of devices. The allocator has the last word.
 */
export class ExtendedResources {
  /** The claims that were made for them, by the UID of their pod. */
  readonly claims = new MultiMap<string, DeviceClaim>();
  readonly #cache: Cache;
  /** By resource. A class's implicit name is listed once a pod has asked for it. */
  readonly #classes = new Map<string, { readonly name: string; readonly programs: readonly Program[] }>();
  readonly #implicit = new Set<string>();
  /** How many nodes serve each resource. */
  readonly #served = new Map<string, number>();
  #resolvedFor = '';
  #stale: Set<string> | 'all' = new Set();

  constructor(cache: Cache) {
    this.#cache = cache;
    cache.events.on('node', (after, before) => {
      for (const name of before?.served ?? NONE) tally(this.#served, name, -1);
      for (const name of after?.served ?? NONE) tally(this.#served, name, 1);
    });
  }

  get servedCount(): number {
    return this.#served.size;
  }

  /** The class of each of these resources that the pod asks for. */
  classesFor(
    { shape }: Pod,
    resources: Iterable<string> = this.#served.keys(),
  ): [resource: string, className: string][] {
    return [...resources]
      .filter((name) => shape.requests.has(name))
      .sort()
      .map((name) => [name, this.#classes.get(name)!.name]);
  }

  classesChanged(): void {
    this.#stale = 'all';
  }

  sliceChanged({ devices, pool }: Slice): void {
    if (this.#classes.size === 0) return;
    // One slice can complete its pool, or spoil it.
    for (const { nodeName } of [...devices, ...this.#cache.devices.inventory.listedIn(pool)]) {
      if (nodeName === undefined) this.#stale = 'all';
      else if (this.#stale !== 'all') this.#stale.add(nodeName);
    }
  }

  /** Finishes a batch of changes. `update` is called for each node whose devices may have changed. */
  settle(update: (node: string) => void): void {
    const { nodeStore, pods } = this.#cache;
    const stale = this.#stale;
    if (stale === 'all' || stale.size > 0) {
      const hadAny = this.#classes.size > 0;
      this.#stale = new Set();
      if (stale === 'all') this.#listClasses();
      if (hadAny || this.#classes.size > 0)
        for (const name of stale === 'all' ? nodeStore.items.keys() : stale)
          if (nodeStore.items.has(name)) update(name);
    }
    const served = this.#served.size > 0 ? [...this.#served.keys()].sort().join() : '';
    if (served === this.#resolvedFor) return;
    this.#resolvedFor = served;
    pods.resolveAgain([...pods.all()].filter(({ nodeName }) => !nodeName));
  }

  complete(node: Node): Node {
    if (this.#classes.size === 0) return node;
    const { inventory } = this.#cache.devices;
    inventory.settle();
    const items = [
      ...(inventory.local.get(node.name)?.items ?? NONE),
      ...inventory.shared.items.filter(({ device }) => reaches(device!.reach, node)),
    ];
    const [allocatable, served] = [new Map(node.allocatable), [] as string[]];
    for (const [resource, { programs }] of this.#classes) {
      if (allocatable.get(resource)) continue;
      // A selector that fails counts the device, so that the pod gets as far as being told of the fault.
      const suited = items.filter(({ device }) => programs.every((program) => program.test(device!) !== false));
      const count = suited.reduce((sum, { device }) => sum + sharesOf(device!), 0);
      if (count === 0) continue;
      allocatable.set(resource, BigInt(count) * unitOf(resource));
      served.push(resource);
    }
    return served.length > 0 ? { ...node, allocatable, served } : node;
  }

  /** Adds an entry to the claims of an unbound pod that some node would serve with devices. */
  resolve(pod: Pod): Pod {
    if (pod.nodeName) return pod;
    let isServed = false;
    for (const name of pod.shape.requests.keys()) {
      isServed ||= this.#served.has(name);
      if (name.length <= IMPLICIT.length || !name.startsWith(IMPLICIT) || this.#implicit.has(name)) continue;
      this.#implicit.add(name);
      if (this.#cache.devices.classes.items.has(name.slice(IMPLICIT.length))) this.#stale = 'all';
    }
    return isServed ? { ...pod, deviceClaims: [...pod.deviceClaims, EXTENDED_ENTRY] } : pod;
  }

  /** Of two classes with one resource the newer wins, and then the name that sorts first. */
  #listClasses(): void {
    const classes = [...this.#cache.devices.classes.items].sort(
      ([a, one], [b, other]) => one.createdAt - other.createdAt || compareText(b, a),
    );
    this.#classes.clear();
    for (const [name, { resource, selectors }] of classes) {
      for (const served of [resource, this.#implicit.has(IMPLICIT + name) && IMPLICIT + name])
        if (served)
          this.#classes.set(served, { name, programs: selectors.map((expression) => new Program(expression)) });
    }
  }
}

/** How many requests that name no capacity the device could serve. */
function sharesOf(device: Device): number {
  if (!device.isShareable) return 1;
  const taken = consumption(device, NONE);
  if (!taken) return 0;
  return Math.min(
    MOST_SHARES,
    ...parseValues(device.capacity, 0n).map(([name, value]) =>
      taken.get(name) ? Number(value / taken.get(name)!) : Infinity,
    ),
  );
}
