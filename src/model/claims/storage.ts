// Volumes, their claims, and the objects that say where a volume can be made or attached.
import type { ApiObject } from '../kinds.js';
import { labelsOf } from '../labels.js';
import { parseNanos } from '../quantity.js';
import { type Fields, compact, fields, integer, isFields, list, text, texts } from '../raw.js';
import { matches, parseLabelSelector, parseNodeTerms } from '../selector.js';
import type { Labels, Requirement, Selector } from '../types.js';
import type { Reach } from './reach.js';
import { parseStored, type Stored } from './stored.js';

export const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
export const BOUND_BY_CONTROLLER = 'pv.kubernetes.io/bound-by-controller';
const BIND_COMPLETED = 'pv.kubernetes.io/bind-completed';
const BETA_CLASS = 'volume.beta.kubernetes.io/storage-class';

/** Each zone and region label, with the one that replaced it. */
export const ZONE_LABELS: ReadonlyMap<string, string> = new Map([
  ['topology.kubernetes.io/zone', 'topology.kubernetes.io/zone'],
  ['topology.kubernetes.io/region', 'topology.kubernetes.io/region'],
  ['failure-domain.beta.kubernetes.io/zone', 'topology.kubernetes.io/zone'],
  ['failure-domain.beta.kubernetes.io/region', 'topology.kubernetes.io/region'],
]);

/** The in-tree plugins whose volumes a CSI driver attaches. */
const MIGRATED = [
  { source: 'awsElasticBlockStore', id: 'volumeID', short: 'ebs', plugin: 'aws-ebs', driver: 'ebs.csi.aws.com' },
  { source: 'gcePersistentDisk', id: 'pdName', short: 'gce', plugin: 'gce-pd', driver: 'pd.csi.storage.gke.io' },
  { source: 'azureDisk', id: 'diskURI', short: 'azure', plugin: 'azure-disk', driver: 'disk.csi.azure.com' },
  { source: 'cinder', id: 'volumeID', short: 'cinder', plugin: 'cinder', driver: 'cinder.csi.openstack.org' },
];

/** What a volume offers and a claim asks for. Sizes are in billionths of a byte. */
interface Terms {
  readonly className: string;
  readonly size: bigint;
  readonly volumeMode: string;
  readonly accessModes: readonly string[];
  readonly attributesClass: string | undefined;
}

/** A volume as a node's attach limit counts it. */
export interface Attachable {
  readonly driver: string;
  readonly id: string;
}

export interface Volume extends Stored, Terms {
  readonly labels: Labels;
  readonly reach: Reach;
  readonly zones: Selector;
  readonly available: boolean;
  readonly claimRef: { readonly key: string; readonly uid: string | undefined } | undefined;
  readonly attachable: Attachable | undefined;
}

export interface VolumeClaim extends Stored, Terms {
  readonly volumeName: string | undefined;
  readonly bound: boolean;
  readonly lost: boolean;
  /** Undefined if it is invalid. */
  readonly selector: Selector | undefined;
  readonly selectedNode: string | undefined;
}

export interface StorageClass {
  /** Undefined if it makes no volumes. */
  readonly driver: string | undefined;
  readonly waitsForPod: boolean;
  readonly reach: Reach;
}

export interface StorageCapacity {
  readonly key: string;
  readonly className: string;
  readonly reach: Reach;
  readonly capacity: bigint | undefined;
  readonly largest: bigint;
}

export interface Attachment {
  readonly node: string;
  readonly volumeName: string | undefined;
}

function parseTerms(object: ApiObject, spec: Fields, size: unknown): Terms {
  return {
    className: object.metadata.annotations?.[BETA_CLASS] ?? text(spec.storageClassName) ?? '',
    size: parseNanos(fields(size).storage) ?? 0n,
    volumeMode: text(spec.volumeMode) ?? 'Filesystem',
    accessModes: texts(spec.accessModes),
    attributesClass: text(spec.volumeAttributesClassName),
  };
}

function attachableOf(spec: Fields): Attachable | undefined {
  const { driver, volumeHandle } = fields(spec.csi);
  if (text(driver)) return { driver: text(driver)!, id: `csi/${text(volumeHandle)}` };
  const old = MIGRATED.find(({ source }) => spec[source]);
  return old && { driver: old.driver, id: `${old.short}/${text(fields(spec[old.source])[old.id])}` };
}

export function parseVolume(object: ApiObject): Volume {
  const spec = fields(object.spec);
  const labels = labelsOf(object);
  const ref = isFields(spec.claimRef) ? spec.claimRef : undefined;
  const zones = [...ZONE_LABELS.keys()]
    .filter((key) => labels.has(key))
    .map((key): Requirement => ({ key, operator: 'In', values: labels.get(key)!.split('__') }))
    .filter(({ values }) => !values.includes(''));
  return {
    ...parseStored(object, !ref),
    ...parseTerms(object, spec, spec.capacity),
    labels,
    reach: parseNodeTerms(fields(spec.nodeAffinity).required),
    zones: compact(zones),
    available: fields(object.status).phase === 'Available',
    claimRef: ref && { key: `${text(ref.namespace)}/${text(ref.name)}`, uid: text(ref.uid) },
    attachable: attachableOf(spec),
  };
}

export function parseVolumeClaim(object: ApiObject): VolumeClaim {
  const spec = fields(object.spec);
  const { annotations } = object.metadata;
  const volumeName = text(spec.volumeName);
  const bound = volumeName !== undefined && annotations?.[BIND_COMPLETED] !== undefined;
  return {
    ...parseStored(object, !bound),
    ...parseTerms(object, spec, fields(spec.resources).requests),
    volumeName,
    bound,
    lost: fields(object.status).phase === 'Lost',
    selector: parseLabelSelector(spec.selector ?? {}),
    selectedNode: text(annotations?.[SELECTED_NODE]),
  };
}

export function parseStorageClass(object: ApiObject): StorageClass {
  const provisioner = text(object.provisioner);
  const driver = MIGRATED.find(({ plugin }) => provisioner === `kubernetes.io/${plugin}`)?.driver ?? provisioner;
  const topologies = list(object.allowedTopologies).map((term) => ({
    labels: list(fields(term).matchLabelExpressions)
      .map(fields)
      .map(({ key, values }): Requirement => ({ key: text(key) ?? '', operator: 'In', values: texts(values) })),
    fields: [],
  }));
  return {
    driver: driver === 'kubernetes.io/no-provisioner' ? undefined : driver,
    waitsForPod: object.volumeBindingMode === 'WaitForFirstConsumer',
    reach: topologies.length > 0 ? topologies : undefined,
  };
}

export function parseStorageCapacity(object: ApiObject): StorageCapacity {
  const labels = parseLabelSelector(object.nodeTopology);
  const capacity = parseNanos(object.capacity);
  return {
    key: `${object.metadata.namespace}/${object.metadata.name}`,
    className: text(object.storageClassName) ?? '',
    reach: labels?.length === 0 ? undefined : [{ labels: labels ?? [], fields: [] }],
    capacity,
    largest: parseNanos(object.maximumVolumeSize) ?? capacity ?? -1n,
  };
}

/** From a CSINode: the drivers that are installed, with how many volumes each can attach. Infinity is no limit. */
export function parseAttachLimits(object: ApiObject): ReadonlyMap<string, number> {
  const drivers = list(fields(object.spec).drivers).map(fields);
  return new Map(
    drivers.map(({ name, allocatable }) => [text(name) ?? '', integer(fields(allocatable).count) ?? Infinity]),
  );
}

export interface CsiDriver {
  /** Whether it publishes CSIStorageCapacity objects. */
  readonly tracksCapacity: boolean;
  /** Whether its volumes keep a pod off the nodes where it is not installed. */
  readonly mustBeInstalled: boolean;
}

export function parseCsiDriver(object: ApiObject): CsiDriver {
  const { storageCapacity, preventPodSchedulingIfMissing } = fields(object.spec);
  return { tracksCapacity: storageCapacity === true, mustBeInstalled: preventPodSchedulingIfMissing === true };
}

export function parseAttachment(object: ApiObject): Attachment {
  const { nodeName, source } = fields(object.spec);
  return { node: text(nodeName) ?? '', volumeName: text(fields(source).persistentVolumeName) };
}

export const isMeantFor = ({ claimRef }: Volume, claim: Stored): boolean =>
  claimRef?.key === claim.key && (claimRef.uid ?? claim.uid) === claim.uid;

/** Whether the volume could be bound to the claim, on a node that it reaches. */
export function suits(volume: Volume, claim: VolumeClaim): boolean {
  if (volume.deleting || volume.size < claim.size || volume.volumeMode !== claim.volumeMode) return false;
  if (volume.className !== claim.className || volume.attributesClass !== claim.attributesClass) return false;
  if (volume.claimRef) return isMeantFor(volume, claim);
  return (
    volume.available &&
    claim.selector !== undefined &&
    matches(claim.selector, volume.labels) &&
    claim.accessModes.every((mode) => volume.accessModes.includes(mode))
  );
}
