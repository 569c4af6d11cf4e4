// YAML lets people write a number where the API wants a string, and the reverse. Here each field gets its own type.
import { parseNanos } from '../../model/quantity.js';
import { isFields } from '../../model/raw.js';
import { ALIASED_VALUES_MAX, DEPTH_MAX, type Path } from './yaml.js';

type FieldType =
  'string' | 'integer' | 'boolean' | 'time' | 'strings' | 'amounts' | 'mapping' | 'list' | 'opaque' | 'dropped';

const NAMES: Record<FieldType, string> = {
  string: `name generateName namespace uid resourceVersion key value values nodeName schedulerName priorityClassName
    runtimeClassName queue parent parentQueue claimName volumeName storageClassName image names topologyKey podGroupName
    tierName highestTierName`,
  integer: `replicas parallelism completions priority minMember minCount weight maxSkew minDomains hostPort containerPort
    tolerationSeconds terminationGracePeriodSeconds deletionGracePeriodSeconds scheduleTimeoutSeconds generation minAvailable minReplicas maxReplicas numOfHosts numNodes instances initialExecutors minExecutors
    partitionSize minPartitions tier highestTierAllowed subGroupSize minSubGroups count sizeBytes disruptionsAllowed resourceSliceCount`,
  boolean: 'unschedulable suspend globalDefault hostNetwork controller readOnly reclaimable allNodes storageCapacity',
  time: 'creationTimestamp deletionTimestamp startTime',
  strings: 'labels annotations nodeSelector matchLabels selector',
  amounts: 'requests limits allocatable capacity overhead podFixed minResources capability deserved',
  mapping: 'metadata spec template affinity',
  list: 'containers initContainers tolerations taints volumes ownerReferences topologySpreadConstraints schedulingGates',
  // Their keys are the user's own, so a `count` among them need not be a number.
  opaque: `data binaryData parameters attributes volumeAttributes options minTaskMember counters disruptedPods
    attachmentMetadata`,
  dropped: 'managedFields',
};
const TYPES = new Map(
  Object.entries(NAMES).flatMap(([type, names]) =>
    names.split(/\s+/).map((name) => [name, type as FieldType] as const),
  ),
);

export class FieldError extends Error {
  constructor(
    readonly path: Path,
    message: string,
  ) {
    super(message);
  }
}

/** Reads the objects of one file, within that file's limits. */
export class FieldReader {
  private valuesLeft = ALIASED_VALUES_MAX;
  private path: (string | number)[] = [];

  /** Call it for each piece of the file. Without aliases, a text has fewer values than characters. */
  allow(textLength: number): void {
    this.valuesLeft = Math.min(this.valuesLeft, ALIASED_VALUES_MAX) + textLength;
  }

  /** Counts one value against the limits. */
  visit(path: Path): void {
    if (path.length > DEPTH_MAX) throw new FieldError([...path], `is nested more than ${DEPTH_MAX} levels deep`);
    if (--this.valuesLeft >= 0) return;
    throw new FieldError([...path], `is past the limit of ${ALIASED_VALUES_MAX} values added by YAML aliases`);
  }

  /** A copy of the object at `path`, with its fields' types mended and without its nulls. */
  object(object: unknown, path: Path): unknown {
    this.path = [...path];
    const { value, ...rest } = object as Record<string, unknown>;
    // A PriorityClass's is the only `value` that is not a string.
    const priority = value == null ? {} : { value: this.child('value', value, 'integer') };
    return { ...(this.read(rest, undefined) as object), ...priority };
  }

  private child(key: string | number, value: unknown, type: FieldType | undefined): unknown {
    this.path.push(key);
    this.visit(this.path);
    const result = this.read(value, type);
    this.path.pop();
    return result;
  }

  private read(value: unknown, type: FieldType | undefined): unknown {
    if (type === 'mapping' && !isFields(value)) this.refuse('a mapping', value);
    if (type === 'list' && !(Array.isArray(value) && value.every(isFields))) this.refuse('a list of mappings', value);
    if (typeof value !== 'object' || value === null) return this.scalar(value, type);
    if (type === 'integer' || type === 'time') return this.scalar(value, type);
    if (Array.isArray(value)) {
      if (type === 'strings') this.refuse('a mapping', value);
      const itemType = type === 'string' || type === 'opaque' ? type : undefined;
      return value.map((item, index) => this.child(index, item, itemType));
    }
    const fields: [string, unknown][] = [];
    for (const [key, item] of Object.entries(value)) {
      const itemType = this.typeWithin(type, key, item);
      if (item === null && type === 'strings') fields.push([key, '']);
      else if (item !== null && itemType !== 'dropped') fields.push([key, this.child(key, item, itemType)]);
    }
    return Object.fromEntries(fields);
  }

  private typeWithin(parent: FieldType | undefined, key: string, item: unknown): FieldType | undefined {
    if (parent === 'opaque') return parent;
    // A few of these names also stand for structures, such as a Deployment's selector.
    if (typeof item === 'object') return parent === 'amounts' ? 'opaque' : TYPES.get(key);
    if (parent === 'strings') return 'string';
    if (parent !== 'amounts') return TYPES.get(key);
    if (parseNanos(item) === undefined) this.refuse('a quantity, such as 2, 500m or 16Gi', item, [...this.path, key]);
    return undefined;
  }

  private scalar(value: unknown, type: FieldType | undefined): unknown {
    if (type === 'string') return String(value ?? '');
    if (type === 'integer') {
      const number = typeof value === 'string' && value.trim() ? Number(value.replaceAll('_', '')) : value;
      return Number.isSafeInteger(number) ? number : this.refuse('a whole number', value);
    }
    if (type === 'boolean' && typeof value === 'string') {
      if (/^(true|yes|on)$/i.test(value)) return true;
      return /^(false|no|off)$/i.test(value) ? false : this.refuse('true or false', value);
    }
    if (type === 'time' && !(typeof value === 'string' && Date.parse(value) >= 0)) {
      this.refuse('a time, such as 2030-01-31T12:00:00Z', value);
    }
    if (type === 'strings' && this.path.at(-1) !== 'selector') this.refuse('a mapping', value);
    return value;
  }

  private refuse(wanted: string, value: unknown, path: Path = this.path): never {
    const found = typeof value === 'object' ? '' : `, not ${JSON.stringify(String(value).slice(0, 60))}`;
    throw new FieldError([...path], `must be ${wanted}${found}`);
  }
}
