// The codes that the kernels write for a node that is turned away, with kube-scheduler's wording for each.

import { UNAVAILABLE_FROM } from '../../model/time.js';

const REASONS = {
  narrowed: "node(s) didn't satisfy plugin(s) [NodeAffinity]",
  cordoned: 'node(s) were unschedulable',
  tainted: 'node(s) had untolerated taint(s)',
  enforced: "node(s) didn't match scheduler-enforced node affinity",
  selector: "node(s) didn't match Pod's node affinity/selector",
  features: "node(s) didn't match Pod's required features",
  maintenance: `node(s) were due for maintenance before the pod would end (${UNAVAILABLE_FROM})`,
  badMaintenance: `node(s) had a ${UNAVAILABLE_FROM} that is not an RFC 3339 time`,
  noCard: 'node(s) had no healthy GPU card of the kind that the pod asks for',
  cardsMig: "node(s) had GPU cards in HAMi's mig mode, which tutti does not support",
  cardsUnread: "node(s) had GPU cards that could not be read; see the node's events",
  outside: 'node(s) were outside the topology domain',
  ports: "node(s) didn't have free ports for the requested pod ports",
  resources: 'node(s) lacked room',
  cards: 'node(s) had too few GPU cards with enough free memory, cores and slots',
  claimNotReady: "node(s) could not be judged until the pod's claims are ready",
  disk: 'node(s) had no available disk',
  claimInUse:
    'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod',
  noDriver: "node(s) lacked a volume's CSI driver, which is not installed on the node",
  volumeLimit: 'node(s) exceed max volume count',
  volumeAffinity: "node(s) didn't match PersistentVolume's node affinity",
  noVolume: "node(s) didn't find available persistent volumes to bind",
  noStorage: 'node(s) did not have enough free storage',
  volumeZone: 'node(s) had no available volume zone',
  spread: "node(s) didn't match pod topology spread constraints",
  spreadLabel: "node(s) didn't match pod topology spread constraints (missing required label)",
  affinity: "node(s) didn't match pod affinity rules",
  antiAffinity: "node(s) didn't match pod anti-affinity rules",
  theirAntiAffinity: "node(s) didn't satisfy existing pods anti-affinity rules",
  claimElsewhere: 'resourceclaim not available on the node',
  claimFull: 'resourceclaim in use by as many pods as can share one',
  devices: 'cannot allocate all claims',
  devicesKept: 'node(s) had their devices held for pods that are ahead in line',
  deviceSearch: 'node(s) had too many combinations of devices, so the search was cut short',
  extender: 'node(s) were turned away by an extender',
} as const;

export const CODE = Object.fromEntries(Object.keys(REASONS).map((name, index) => [name, index + 1])) as Record<
  keyof typeof REASONS,
  number
>;

/** By code. 0, which passes, has none. */
export const CODE_TEXT: readonly string[] = ['', ...Object.values(REASONS)];

/** The filter codes that evicting pods could change. */
export const RESOLVABLE: ReadonlySet<number> = new Set([
  CODE.ports,
  CODE.resources,
  CODE.cards,
  CODE.devices,
  CODE.disk,
  CODE.claimInUse,
  CODE.volumeLimit,
  CODE.spread,
  CODE.antiAffinity,
  CODE.theirAntiAffinity,
]);
