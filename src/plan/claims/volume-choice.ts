// Finds a volume on one node for each unbound claim of a pod: one that exists, or else one to be provisioned.
import type { VolumePick, VolumeStore } from '../../cache/claims/volume-store.js';
import { reaches } from '../../model/claims/reach.js';
import { suits, type Volume, type VolumeClaim } from '../../model/claims/storage.js';
import { compareText } from '../../model/intern.js';
import type { Node } from '../../model/types.js';
import { CODE } from '../plugins/codes.js';

const smallestFirst = (a: Volume, b: Volume): number =>
  a.size === b.size ? compareText(a.name, b.name) : a.size < b.size ? -1 : 1;

/** A volume that already names the claim, and so is the only one that it can have. */
export function earmarkedFor(store: VolumeStore, claim: VolumeClaim): Volume | undefined {
  const named = store.earmarked.get(claim.key);
  return named && [...named].filter((volume) => suits(volume, claim)).sort(smallestFirst)[0];
}

/** A pick for each claim, or the filter code on the node. */
export function chooseVolumes(store: VolumeStore, claims: readonly VolumeClaim[], node: Node): VolumePick[] | number {
  const picks: VolumePick[] = [];
  for (const claim of claims) {
    const pick = choose(store, claim, node, picks);
    if (typeof pick === 'number') return pick;
    picks.push(pick);
  }
  return picks;
}

function choose(
  store: VolumeStore,
  claim: VolumeClaim,
  node: Node,
  earlier: readonly VolumePick[],
): VolumePick | number {
  const planned = store.picks.get(claim.uid);
  const meant = planned ? planned.volume : earmarkedFor(store, claim);
  if (meant) return reaches(meant.reach, node) ? { volume: meant, node: node.name, draw: undefined } : CODE.noVolume;
  const selected = planned?.node ?? claim.selectedNode;
  if (selected !== undefined)
    return selected === node.name ? { volume: undefined, node: selected, draw: undefined } : CODE.noVolume;

  const isFree = (one: Volume): boolean =>
    !store.picked.has(one.name) && suits(one, claim) && !earlier.some(({ volume }) => volume === one);
  const volume = store.unclaimed.best(claim.className, node, isFree, smallestFirst);
  return volume ? { volume, node: node.name, draw: undefined } : provision(store, claim, node, earlier);
}

function provision(
  store: VolumeStore,
  { className, size }: VolumeClaim,
  node: Node,
  earlier: readonly VolumePick[],
): VolumePick | number {
  const { driver, reach } = store.classes.items.get(className)!;
  if (driver === undefined || !reaches(reach, node)) return CODE.noVolume;
  if (!store.drivers.items.get(driver)?.tracksCapacity) return { volume: undefined, node: node.name, draw: undefined };
  // The published capacity does not yet show what plans are about to take from it.
  const drawn = (key: string): bigint =>
    earlier.reduce((sum, { draw }) => sum + (draw?.from.key === key ? draw.size : 0n), store.drawn.get(key) ?? 0n);
  const source = store.capacityIndex.best(
    className,
    node,
    ({ key, capacity, largest }) => size <= largest && (capacity === undefined || size + drawn(key) <= capacity),
    (a, b) => compareText(a.key, b.key),
  );
  return source ? { volume: undefined, node: node.name, draw: { from: source, size } } : CODE.noStorage;
}
