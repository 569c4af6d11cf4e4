import type { GangId, PodGroup } from '../model/gang.js';
import { parseGroup } from '../model/group.js';
import { GROUP_KINDS, type GroupKind } from '../model/kinds.js';
import type { Pod } from '../model/types.js';
import type { Events } from './events.js';
import { Store } from './store.js';
import { Gang, type PodState } from './gang.js';

/** Every gang that has a member or a group object. */
export class Gangs {
  readonly groups: Readonly<Record<GroupKind, Store<PodGroup>>>;
  /** Gangs whose unit must be worked out again. One that has gone stays here until then. */
  readonly changed = new Set<Gang>();
  /** Gangs whose group's status may be out of date. */
  readonly progressed = new Set<Gang>();
  readonly #events: Events;
  readonly #gangs = new Map<GangId, Gang>();

  constructor(events: Events) {
    this.#events = events;
    const store = (kind: GroupKind): Store<PodGroup> =>
      new Store(kind, {
        parse: (object) => parseGroup(kind, object),
        changed: (after, before) => this.#setGroup((after ?? before)!.gang, after),
        availabilityChanged: () => this.#gangs.forEach((gang) => this.touch(gang)),
      });
    this.groups = Object.fromEntries(GROUP_KINDS.map((kind) => [kind, store(kind)])) as Gangs['groups'];
  }

  get(id: GangId): Gang | undefined {
    return this.#gangs.get(id);
  }

  of(pod: Pod): Gang | undefined {
    return pod.membership && this.#gangs.get(pod.membership.gang);
  }

  all(): Iterable<Gang> {
    return this.#gangs.values();
  }

  touch(gang: Gang): void {
    this.changed.add(gang);
    this.progressed.add(gang);
  }

  /** With no state, the pod leaves its gang. */
  setMember(pod: Pod, state: PodState | undefined, ours: boolean): Gang | undefined {
    if (!pod.membership) return undefined;
    const gang = this.#open(pod.membership.gang);
    const { size } = gang;
    if (gang.set(pod, state)) this.touch(gang);
    if (ours) gang.ownMembers += gang.size - size;
    gang.wasOurs = ours;
    this.#closeIfEmpty(gang);
    return gang;
  }

  #setGroup(id: GangId, group: PodGroup | undefined): void {
    const gang = this.#open(id);
    const before = gang.group;
    // A fresh read may have run ahead of the watch.
    if (group && before?.uid === group.uid && group.generation < before.generation) return;
    gang.group = group;
    if (before?.uid !== group?.uid) gang.wasOurs = false;
    this.progressed.add(gang);
    if (gang.size === 0 && before?.phase !== group?.phase) this.changed.add(gang);
    if (before?.uid !== group?.uid || before?.specKey !== group?.specKey) {
      this.changed.add(gang);
      this.#events.emit('group', gang);
    }
    this.#closeIfEmpty(gang);
  }

  #open(id: GangId): Gang {
    let gang = this.#gangs.get(id);
    if (!gang) this.#gangs.set(id, (gang = new Gang(id)));
    return gang;
  }

  #closeIfEmpty(gang: Gang): void {
    if (gang.size === 0 && !gang.group) this.#gangs.delete(gang.id);
  }
}
