// What the page shows. Numbers are in cores, GPUs or bytes.
import type { EvictionRow, JobRow } from '../view/job-row.js';

/** The parts change at different rates, so each is sent only when it has changed. */
export interface Snapshot {
  readonly source: Source;
  readonly nodes: Nodes;
  /** By resource, then by node, in the order of `nodes`. */
  readonly used: readonly (readonly number[])[];
  /** By node. */
  readonly down: readonly (0 | 1)[];
  readonly devices: Devices;
  /** For each of `devices` in turn: its use in percent, and its holders. */
  readonly deviceUse: readonly (readonly [percent: number, holders: number])[];
  readonly queues: readonly Queue[];
  readonly jobs: readonly JobRow[];
  readonly evictions: readonly EvictionRow[];
  readonly waiting: Waiting;
}

export interface Source {
  readonly title: string;
  /** False while the view of pods and nodes is not whole, or may be out of date. */
  readonly current: boolean;
  /** What could not be read or planned. */
  readonly notes?: { readonly queues: readonly string[]; readonly jobs: readonly string[] };
}

/** Columns, with one entry for each node. */
export interface Nodes {
  readonly names: readonly string[];
  readonly cordoned: readonly (0 | 1)[];
  /** The most telling first, as are the labels. */
  readonly resources: readonly { readonly name: string; readonly total: readonly number[] }[];
  /** `at` holds an index into `values`, or -1 for a node that lacks the label. */
  readonly labels: readonly {
    readonly key: string;
    readonly values: readonly string[];
    readonly at: readonly number[];
  }[];
}

/** Cards and DRA's devices, as columns. */
export interface Devices {
  /** An index into the node columns. */
  readonly node: readonly number[];
  readonly id: readonly string[];
  readonly type: readonly string[];
}

export interface Queue {
  readonly name: string;
  /** How many queues it is below. */
  readonly depth: number;
  readonly open: boolean;
  /** The resource whose cap keeps a job from starting. */
  readonly stoppedBy: string | null;
  readonly resources: readonly QueueResource[];
}

export interface QueueResource {
  readonly name: string;
  readonly used: number;
  readonly share: number | null;
  readonly cap: number | null;
  /** The figures as quantities, such as `used 240m`. */
  readonly figures: readonly string[];
}

/** The jobs that wait, in brief, for programs that read `/events`. */
export interface Waiting {
  readonly pods: number;
  readonly rowCount: number;
  /** The first in line. */
  readonly rows: readonly WaitingRow[];
}

export interface WaitingRow {
  readonly name: string;
  readonly isGang: boolean;
  readonly pods: number;
  readonly queue: string | null;
  readonly priority: number;
  readonly createdAt: number;
  readonly reason: string;
  readonly message: string;
}
