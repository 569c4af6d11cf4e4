import type { WatchSink } from '../../dist/kube/api.js';
import type { ApiObject } from '../../dist/model/kinds.js';
import { parseNode } from '../../dist/model/node.js';
import { parsePod } from '../../dist/model/pod.js';
import { defaultProfile } from '../../dist/model/settings.js';
import type { Pod } from '../../dist/model/types.js';
import { Oracle } from '../../test/oracle/oracle.js';
import type { Fixtures } from './fixtures.js';

/** Watches the run's pods, and checks each bind against the room that its node had at that moment. */
export class Witness implements WatchSink {
  /** `overfill` says what the node lacked. */
  onBound: (pod: Pod, overfill: string | undefined) => void = () => {};
  onTerminating: (object: ApiObject) => void = () => {};
  /** Why pods cannot be watched, until they can. */
  outage: string | undefined = 'the list of pods has not arrived';
  readonly #id: string;
  readonly #oracle: Oracle;
  readonly #bound = new Map<string, Pod>();
  #listed: ApiObject[] = [];

  constructor({ id, nodes }: Pick<Fixtures, 'id' | 'nodes'>) {
    this.#id = id;
    this.#oracle = new Oracle({ ...defaultProfile(), filters: new Set(['NodeResourcesFit']) }, nodes.map(parseNode));
  }

  listStarted(): void {
    this.#listed = [];
  }

  listed(objects: readonly ApiObject[]): void {
    for (const object of objects) if (this.#isOurs(object)) this.#listed.push(object);
  }

  listFinished(): void {
    const present = new Set(this.#listed.map(({ metadata }) => metadata.uid));
    for (const uid of this.#bound.keys()) if (!present.has(uid)) this.#forget(uid);
    for (const object of this.#listed.splice(0)) this.changed(object);
    this.resumed();
  }

  changed(object: ApiObject): void {
    if (object.metadata.deletionTimestamp && this.#isOurs(object)) this.onTerminating(object);
    if (!this.#isOurs(object) || this.#bound.has(object.metadata.uid!)) return;
    const pod = parsePod(object);
    if (!pod.nodeName) return;
    const objections = this.#oracle.objections(pod, pod.nodeName);
    this.#oracle.add(pod, pod.nodeName);
    this.#bound.set(pod.uid, pod);
    this.onBound(pod, objections.length > 0 ? `${pod.name} on ${pod.nodeName}: ${objections.join(', ')}` : undefined);
  }

  deleted({ metadata }: ApiObject): void {
    this.#forget(metadata.uid!);
  }

  interrupted(_: unknown, message: string): void {
    this.outage = message;
  }

  resumed(): void {
    this.outage = undefined;
  }

  #isOurs({ metadata }: ApiObject): boolean {
    return metadata.namespace!.startsWith(this.#id);
  }

  #forget(uid: string): void {
    const pod = this.#bound.get(uid);
    if (pod) this.#oracle.remove(pod, pod.nodeName!);
    this.#bound.delete(uid);
  }
}
