import { isDeepStrictEqual } from 'node:util';
import type { ApiObject } from '../model/kinds.js';
import { parseSelectorOwner } from '../model/owner.js';
import { matches } from '../model/selector.js';
import type { Pod, Selector } from '../model/types.js';
import { Store, objectKey } from './store.js';
import { SelectorIndex } from './selector-index.js';

interface Service {
  readonly namespace: string | undefined;
  readonly selector: Selector;
}

const NOTHING: Selector = [];

/** The Services and controllers that select a pod, which give it its default spread. */
export class Owners {
  readonly sources: readonly Store<unknown>[];
  readonly #services = new SelectorIndex<Service>();
  readonly #serviceStore: Store<Service>;
  readonly #controllers: ReadonlyMap<string, Store<Selector>>;

  /** `changed` is called when a selector changes, or whether a kind can be read. */
  constructor(changed: () => void) {
    const controllers = (kind: 'replicaSet' | 'statefulSet' | 'replicationController'): Store<Selector> =>
      new Store(kind, {
        parse: (object) => parseSelectorOwner(kind, object) ?? NOTHING,
        changed: (after, before) => isDeepStrictEqual(after, before) || changed(),
        availabilityChanged: changed,
      });
    this.#controllers = new Map([
      ['ReplicaSet', controllers('replicaSet')],
      ['StatefulSet', controllers('statefulSet')],
      ['ReplicationController', controllers('replicationController')],
    ]);
    this.#serviceStore = new Store<Service>('service', {
      parse: (object: ApiObject) => ({
        namespace: object.metadata.namespace,
        selector: parseSelectorOwner('service', object) ?? NOTHING,
      }),
      changed: (after, before) => {
        if (before?.selector.length) this.#services.delete(before);
        if (after?.selector.length) this.#services.add(after.selector, after);
        if (!isDeepStrictEqual(after, before)) changed();
      },
      availabilityChanged: changed,
    });
    this.sources = [this.#serviceStore, ...this.#controllers.values()];
  }

  /** Why the pod's selector is not known, if it is not. No Service selects a pod that has no labels. */
  unknownFor({ labels, controller }: Pod): string | undefined {
    const services = labels.size > 0 ? this.#serviceStore.unknown : undefined;
    return services ?? (controller && this.#controllers.get(controller.kind)?.unknown);
  }

  /** Every requirement of the pod's Services and controller. Empty if it has none. */
  selectorFor({ namespace, labels, controller }: Pod): Selector {
    let selector =
      (controller && this.#controllers.get(controller.kind)?.items.get(objectKey(namespace, controller.name))) ??
      NOTHING;
    for (const service of this.#services.candidates(labels)) {
      if (service.namespace === namespace && matches(service.selector, labels))
        selector = selector.concat(service.selector);
    }
    return selector;
  }
}
