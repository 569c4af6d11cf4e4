import {
  type Attachment,
  parseAttachLimits,
  parseAttachment,
  parseStorageCapacity,
  parseStorageClass,
  parseCsiDriver,
  type CsiDriver,
  parseVolume,
  parseVolumeClaim,
  type StorageCapacity,
  type StorageClass,
  type Volume,
  type VolumeClaim,
} from '../../model/claims/storage.js';
import type { ApiObject } from '../../model/kinds.js';
import { Store, type StoreHooks, type Source } from '../store.js';
import type { Profile } from '../../model/settings.js';
import type { Events } from '../events.js';
import { claimsChanged } from './device-store.js';
import { MultiMap, tally } from '../../util/multimap.js';
import { Picks } from './picks.js';
import { ReachIndex } from './reach-index.js';
import { WrittenStore } from './written-store.js';

const VOLUME_FILTERS = ['VolumeRestrictions', 'NodeVolumeLimits', 'VolumeBinding', 'VolumeZone'] as const;

export const checksVolumes = ({ filters }: Profile): boolean => VOLUME_FILTERS.some((name) => filters.has(name));

export interface VolumePick {
  /** Undefined if one is to be provisioned, for `node`. */
  readonly volume: Volume | undefined;
  readonly node: string;
  /** The CSIStorageCapacity that a new volume will draw on, and by how much. */
  readonly draw: { readonly from: StorageCapacity; readonly size: bigint } | undefined;
}

/** Everything that is watched about storage, and the bindings that are planned. */
export class VolumeStore {
  readonly volumes: WrittenStore<Volume>;
  readonly claims: WrittenStore<VolumeClaim>;
  readonly classes: Store<StorageClass>;
  readonly capacities: Store<StorageCapacity>;
  readonly drivers: Store<CsiDriver>;
  readonly attachLimits: Store<ReadonlyMap<string, number>>;
  readonly attachments: Store<Attachment>;
  readonly sources: readonly Source[];

  readonly unclaimed = new ReachIndex<Volume>();
  /** Volumes by the key of the claim that they name. */
  readonly earmarked = new MultiMap<string, Volume>();
  readonly capacityIndex = new ReachIndex<StorageCapacity>();
  readonly attachedTo = new MultiMap<string, Attachment>();
  /** How many attachments each volume has, by name. */
  readonly attached = new Map<string, number>();
  /** How many nodes limit each driver. */
  readonly limitedDrivers = new Map<string, number>();

  /** The names of the volumes that picks have, and what picks draw on each capacity. */
  readonly picked = new Map<string, number>();
  readonly drawn = new Map<string, bigint>();
  readonly picks = new Picks<VolumePick>(({ volume, draw }, sign) => {
    const source = volume ?? draw?.from;
    if (source) this.#events.emit('volumePicked', source.reach);
    if (volume) tally(this.picked, volume.name, sign);
    if (!draw) return;
    const total = (this.drawn.get(draw.from.key) ?? 0n) + draw.size * BigInt(sign);
    if (total === 0n) this.drawn.delete(draw.from.key);
    else this.drawn.set(draw.from.key, total);
  });
  readonly #events: Events;

  constructor(events: Events) {
    this.#events = events;
    const hooks = <T>(parse: (object: ApiObject) => T, file?: (value: T, sign: 1 | -1) => void): StoreHooks<T> => ({
      parse,
      changed(after, before) {
        if (before !== undefined) file?.(before, -1);
        if (after !== undefined) file?.(after, 1);
        claimsChanged(events, true);
      },
      availabilityChanged: () => claimsChanged(events, true),
    });
    const written = <T extends Volume | VolumeClaim>(plain: StoreHooks<T>): StoreHooks<T> => ({
      ...plain,
      changed: (after, before, key) => {
        plain.changed!(after, before, key);
        this.picks.saw(key, after);
        for (const one of [before, after]) {
          const claimKey = one && 'claimRef' in one ? one.claimRef?.key : one?.key;
          if (claimKey !== undefined) events.emit('volumeClaim', claimKey);
        }
      },
    });

    const fileVolume = (volume: Volume, sign: 1 | -1): void =>
      volume.claimRef ? this.earmarked.file(volume.claimRef.key, volume, sign) : this.unclaimed.file(volume, sign);
    this.volumes = new WrittenStore('volume', written(hooks(parseVolume, fileVolume)));
    this.claims = new WrittenStore('volumeClaim', written(hooks(parseVolumeClaim)));
    this.classes = new Store('storageClass', hooks(parseStorageClass));
    this.capacities = new Store(
      'storageCapacity',
      hooks(parseStorageCapacity, (capacity, sign) => this.capacityIndex.file(capacity, sign)),
    );
    this.drivers = new Store('csiDriver', hooks(parseCsiDriver));
    this.attachLimits = new Store(
      'csiNode',
      hooks(parseAttachLimits, (limits, sign) =>
        limits.forEach((limit, name) => limit < Infinity && tally(this.limitedDrivers, name, sign)),
      ),
    );
    this.attachments = new Store(
      'volumeAttachment',
      hooks(parseAttachment, (attachment, sign) => {
        this.attachedTo.file(attachment.node, attachment, sign);
        if (attachment.volumeName) tally(this.attached, attachment.volumeName, sign);
      }),
    );
    this.sources = [
      this.volumes,
      this.claims,
      this.classes,
      this.capacities,
      this.drivers,
      this.attachLimits,
      this.attachments,
    ];
  }
}
