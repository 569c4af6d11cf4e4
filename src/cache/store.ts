import { type ApiObject, type Kind, resourceName } from '../model/kinds.js';

/** Only `ready` and `absent` say what exists. In any other state a kind must not be taken for empty. */
export type Availability = 'loading' | 'ready' | 'absent' | 'forbidden' | 'failing';

/** What a watch keeps up to date. Objects are parsed as they arrive, so that a long list is never held whole. */
export interface Source<T = unknown> {
  readonly kind: Kind;
  readonly availability: Availability;
  keyOf(object: ApiObject): string;
  parse(object: ApiObject): T;
  put(key: string, value: T | undefined): void;
  keys(): Iterable<string>;
  setAvailability(availability: Availability): void;
}

export const objectKey = (namespace: string | undefined, name: string): string =>
  namespace ? `${namespace}/${name}` : name;

export interface StoreHooks<T> {
  parse(object: ApiObject): T;
  changed?(after: T | undefined, before: T | undefined, key: string): void;
  availabilityChanged?(): void;
}

/** The objects of one kind, by `namespace/name`, or by name if they have no namespace. */
export class Store<T> implements Source<T> {
  readonly kind: Kind;
  readonly items = new Map<string, T>();
  availability: Availability = 'loading';
  readonly #hooks: StoreHooks<T>;

  constructor(kind: Kind, hooks: StoreHooks<T>) {
    this.kind = kind;
    this.#hooks = hooks;
  }

  /** Why the kind's objects are not known, if they are not. */
  get unknown(): string | undefined {
    if (this.availability === 'ready' || this.availability === 'absent') return undefined;
    return `tutti ${this.availability === 'forbidden' ? 'may not' : 'has not yet been able to'} read ${resourceName(this.kind)}`;
  }

  keyOf({ metadata }: ApiObject): string {
    return objectKey(metadata.namespace, metadata.name);
  }

  parse(object: ApiObject): T {
    return this.#hooks.parse(object);
  }

  put(key: string, value: T | undefined): void {
    const before = this.items.get(key);
    if (value === undefined) this.items.delete(key);
    else this.items.set(key, value);
    if (value !== before) this.#hooks.changed?.(value, before, key);
  }

  keys(): Iterable<string> {
    return this.items.keys();
  }

  setAvailability(availability: Availability): void {
    if (availability === this.availability) return;
    this.availability = availability;
    this.#hooks.availabilityChanged?.();
  }
}
