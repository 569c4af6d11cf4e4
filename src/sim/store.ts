import { type ApiObject, type Kind, KINDS } from '../model/kinds.js';
import { type Address, extended } from './objects.js';

/** One write. `before` is undefined for a creation, and `after` for a removal. */
export interface Change {
  readonly kind: Kind;
  readonly before: ApiObject | undefined;
  readonly after: ApiObject | undefined;
}

export type Listener = (change: Change) => void;

/** The embedded cluster's etcd: immutable objects, one revision counter and no rules. */
export class Store {
  /** By kind, namespace and name, so that a look-up builds no string. */
  private readonly tables = new Map<Kind, Map<string, Map<string, ApiObject>>>();
  private readonly listeners = new Set<Listener>();
  private revision = 0;

  get({ kind, namespace, name }: Address): ApiObject | undefined {
    return this.tables.get(kind)?.get(scopeOf(kind, namespace))?.get(name);
  }

  list(kind: Kind, namespace?: string): ApiObject[] {
    const objects: ApiObject[] = [];
    for (const [scope, named] of this.tables.get(kind) ?? []) {
      if (namespace !== undefined && scope !== scopeOf(kind, namespace)) continue;
      for (const object of named.values()) objects.push(object);
    }
    return objects;
  }

  /** Stores a copy with the next resourceVersion. All but its top level and metadata are shared with `object`. */
  put(kind: Kind, object: ApiObject): ApiObject {
    const after = this.stamp(object);
    const scope = scopeOf(kind, after.metadata.namespace);
    let table = this.tables.get(kind);
    if (!table) this.tables.set(kind, (table = new Map<string, Map<string, ApiObject>>()));
    let named = table.get(scope);
    if (!named) table.set(scope, (named = new Map<string, ApiObject>()));
    const before = named.get(after.metadata.name);
    named.set(after.metadata.name, after);
    this.announce({ kind, before, after });
    return after;
  }

  remove(kind: Kind, last: ApiObject): void {
    const scope = scopeOf(kind, last.metadata.namespace);
    const table = this.tables.get(kind);
    const named = table?.get(scope);
    if (!named?.delete(last.metadata.name)) return;
    if (named.size === 0) table?.delete(scope);
    this.announce({ kind, before: this.stamp(last), after: undefined });
  }

  onChange(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private stamp(object: ApiObject): ApiObject {
    const metadata = extended(object.metadata, { resourceVersion: String(++this.revision) });
    return extended(object, { metadata });
  }

  private announce(change: Change): void {
    for (const listener of this.listeners) listener(change);
  }
}

function scopeOf(kind: Kind, namespace: string | undefined): string {
  return KINDS[kind].namespaced ? namespace || 'default' : '';
}
