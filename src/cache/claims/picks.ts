import type { Stored } from '../../model/claims/stored.js';

interface Entry<T> {
  readonly value: T;
  /** The UIDs of the pods that count on it. */
  readonly takers: Set<string>;
  /** Set while the stores show it, and so count it themselves. */
  shown?: boolean;
  /** Set while a write of it may yet land: the object that it was sent to, and the version that it would replace. */
  doubt: { readonly key: string; readonly resourceVersion: string } | undefined;
}

/** What plans have chosen for claims, by the claim's UID, for as long as the stores may not show it. */
export class Picks<T> {
  readonly #entries = new Map<string, Entry<T>>();
  /** From the key of an object that a write in doubt was sent to, to the claim's UID. */
  readonly #doubts = new Map<string, string>();
  readonly #book: (value: T, sign: 1 | -1) => void;

  constructor(book: (value: T, sign: 1 | -1) => void) {
    this.#book = book;
  }

  get(claimUid: string): T | undefined {
    return this.#entries.get(claimUid)?.value;
  }

  /** The first taker's value stands. */
  take(claimUid: string, podUid: string, value: T): void {
    const entry = this.#entries.get(claimUid);
    if (entry) return void entry.takers.add(podUid);
    this.#entries.set(claimUid, { value, takers: new Set([podUid]), doubt: undefined });
    this.#book(value, 1);
  }

  /** Gives its takers another value. */
  replace(claimUid: string, value: T): void {
    const entry = this.#entries.get(claimUid)!;
    this.#book(entry.value, -1);
    this.#entries.set(claimUid, { ...entry, value });
    this.#book(value, 1);
  }

  setShown(claimUid: string, shown: boolean): void {
    const entry = this.#entries.get(claimUid);
    if (!entry || shown === (entry.shown ?? false)) return;
    entry.shown = shown;
    this.#book(entry.value, shown ? -1 : 1);
  }

  release(claimUid: string, podUid: string): void {
    if (this.#entries.get(claimUid)?.takers.delete(podUid)) this.#dropIfUnused(claimUid);
  }

  /** Keeps a pick, whoever releases it, until `target` has left the version that an unanswered write was based on. */
  doubt(claimUid: string, { key, resourceVersion }: Stored): void {
    const entry = this.#entries.get(claimUid);
    if (!entry) return;
    entry.doubt = { key, resourceVersion };
    this.#doubts.set(key, claimUid);
  }

  /** Call it with each change to an object that picks are written to. Returns whether that ended a doubt. */
  saw(key: string, object: Stored | undefined): boolean {
    const claimUid = this.#doubts.get(key);
    const entry = claimUid === undefined ? undefined : this.#entries.get(claimUid);
    if (!entry || entry.doubt?.resourceVersion === object?.resourceVersion) return false;
    entry.doubt = undefined;
    this.#doubts.delete(key);
    this.#dropIfUnused(claimUid!);
    return true;
  }

  #dropIfUnused(claimUid: string): void {
    const { value, takers, doubt, shown } = this.#entries.get(claimUid)!;
    if (takers.size > 0 || doubt) return;
    this.#entries.delete(claimUid);
    if (!shown) this.#book(value, -1);
  }
}
