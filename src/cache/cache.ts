import { EventEmitter } from 'node:events';
import type { Engine } from '../engine/engine.js';
import { type Features, NEWEST_FEATURES } from '../model/features.js';
import type { ApiObject, Kind } from '../model/kinds.js';
import { parseNode, sameMap, sameNode } from '../model/node.js';
import { parsePriorityClass } from '../model/priority-class.js';
import type { Profile, Settings } from '../model/settings.js';
import { type Hierarchy, parseNetworkTopology, parseTopology } from '../model/topology.js';
import type { Node, Pod } from '../model/types.js';
import type { Clock } from '../runtime/clock.js';
import { Cards } from './cards.js';
import { checksDevices, DeviceStore } from './claims/device-store.js';
import { Sharers } from './claims/sharers.js';
import { checksVolumes, VolumeStore } from './claims/volume-store.js';
import type { Events } from './events.js';
import { ExistingPodTerms } from './existing-pod-terms.js';
import { Gangs } from './gangs.js';
import { HostPorts } from './host-ports.js';
import { HyperNodes } from './hyper-nodes.js';
import { Ledger } from './ledger.js';
import { Namespaces } from './namespaces.js';
import { Nodes } from './nodes.js';
import { Owners } from './owners.js';
import { Pdbs } from './pdbs.js';
import { PodCounts } from './pod-counts.js';
import { Pods } from './pods.js';
import { Quotas } from './quota/quotas.js';
import { Reservations } from './reservations.js';
import { type Source, Store } from './store.js';
import { TimeLimits } from './time-limits.js';

/** The live state of a cluster, all of it rebuilt from the API server. */
export class Cache {
  readonly engine: Engine;
  readonly clock: Clock;
  /** A viewer with no configuration adds one for each scheduler name that it meets. */
  readonly profiles: Map<string, Profile>;
  readonly events: Events = new EventEmitter().setMaxListeners(0) as Events;
  readonly gangs = new Gangs(this.events);
  readonly owners = new Owners(() => this.events.emit('owner'));
  readonly pods = new Pods(this);
  readonly nodes: Nodes;
  readonly ledger: Ledger;
  readonly reservations: Reservations;
  readonly namespaces: Namespaces;
  readonly podCounts: PodCounts;
  readonly existingPodTerms: ExistingPodTerms;
  readonly hostPorts: HostPorts;
  readonly cards: Cards;
  readonly quotas: Quotas;
  readonly timeLimits: TimeLimits;
  readonly pdbs = new Pdbs();
  readonly volumes = new VolumeStore(this.events);
  readonly devices: DeviceStore = new DeviceStore(this);
  readonly claimSharers = new Sharers();
  readonly hyperNodes = new HyperNodes(this);
  readonly topologies = {
    kueue: this.#topologyStore('kueueTopology', parseTopology),
    kai: this.#topologyStore('kaiTopology', parseTopology),
    koordinator: this.#topologyStore('koordinatorTopology', parseNetworkTopology),
  };
  readonly nodeStore = new Store<Node>('node', {
    parse: parseNode,
    changed: (node, before, name) => {
      this.#setNode(name);
      if (node?.lock !== before?.lock) this.events.emit('nodeLock', name);
    },
  });
  readonly priorityClasses = new Store('priorityClass', {
    parse: parsePriorityClass,
    changed: () => this.#reprioritize(),
    availabilityChanged: () => this.#reprioritize(),
  });

  /** The release of kube-scheduler to match. */
  features = NEWEST_FEATURES;
  /** What must be watched. */
  readonly sources: readonly Source[];

  constructor(engine: Engine, clock: Clock, settings: Settings) {
    this.engine = engine;
    this.clock = clock;
    this.profiles = new Map(settings.profiles.map((profile) => [profile.name, profile]));
    this.nodes = new Nodes(engine);
    this.ledger = new Ledger(engine, this.nodes);
    this.reservations = new Reservations(this);
    this.namespaces = new Namespaces(() => {
      this.podCounts.namespacesChanged();
      this.events.emit('namespace');
    });
    this.podCounts = new PodCounts(engine, this.ledger, this.namespaces);
    this.existingPodTerms = new ExistingPodTerms(engine, this.namespaces);
    this.hostPorts = new HostPorts(engine);
    this.ledger.listeners.push(this.podCounts, this.existingPodTerms, this.hostPorts);
    this.cards = new Cards(this, (name) => this.nodeStore.items.has(name) && this.#setNode(name));
    this.quotas = new Quotas(this);
    this.timeLimits = new TimeLimits(this);
    this.events.on('pod', (after, before) => this.claimSharers.replace(after, before));
    this.sources = [
      this.pods,
      this.nodeStore,
      this.namespaces.store,
      this.priorityClasses,
      ...Object.values(this.gangs.groups),
      ...this.owners.sources,
      ...Object.values(this.quotas.stores),
      ...(settings.profiles.some(checksVolumes) ? this.volumes.sources : []),
      ...(settings.profiles.some(checksDevices) ? this.devices.sources : []),
      this.cards.koordinator,
      this.hyperNodes.store,
      ...Object.values(this.topologies),
      this.pdbs.store,
    ];
  }

  /** Pods that have been read keep their requests until their next update. */
  setFeatures(features: Features): void {
    this.features = features;
    this.devices.setFeatures(features);
  }

  /** The profile of a pod that is tutti's to place. */
  profileOf(pod: Pod): Profile {
    return this.profiles.get(pod.schedulerName)!;
  }

  /** A group's priority speaks for all its members. */
  priorityOf(pod: Pod): number {
    const spec = this.gangs.of(pod)?.spec;
    if (!spec) return pod.priority;
    return spec.priority ?? this.priorityClasses.items.get(spec.priorityClassName ?? '')?.value ?? pod.priority;
  }

  /** Finishes a batch of changes. Call it before planning. */
  settle(): void {
    this.devices.extended.settle((name) => this.#setNode(name));
    this.nodes.settle();
    this.cards.settle();
    this.quotas.settle();
    this.ledger.forgetTouches();
  }

  #setNode(name: string): void {
    const stored = this.nodeStore.items.get(name);
    const node = stored && this.devices.extended.complete(this.cards.complete(stored));
    const nodeInfo = this.nodes.open(name);
    const before = nodeInfo.node;
    if (node && before && sameNode(before, node)) {
      if (sameMap(before.images, node.images)) return;
      nodeInfo.node = node;
      this.ledger.forgetTouches();
      return void this.events.emit('nodeImages', node, before);
    }
    // No reservation may be left on a row that another node could take over.
    this.reservations.withhold([]);
    this.ledger.setNode(nodeInfo, node);
    this.cards.setNode(nodeInfo);
    this.nodes.closeIfUnused(nodeInfo);
    this.events.emit('node', node, before);
  }

  #topologyStore(kind: Kind, parse: (object: ApiObject) => Hierarchy): Store<Hierarchy> {
    const changed = (): void => void this.events.emit('topology');
    return new Store(kind, { parse, changed, availabilityChanged: changed });
  }

  #reprioritize(): void {
    this.events.emit('priorityClass');
    for (const gang of this.gangs.all()) {
      if (!gang.spec?.priorityClassName) continue;
      this.quotas.usage.regrouped(gang);
      if (gang.waiting.size > 0 || gang.size === 0) this.gangs.touch(gang);
      else this.gangs.progressed.add(gang);
    }
  }
}
