// What the page shows. Amounts are for the eye: cores for cpu, whole units for the rest, and not exact.

/** The parts change at different rates, so each is sent only when it has changed. */
export interface Snapshot {
  readonly source: Source;
  readonly nodes: Nodes;
  /** By resource, then by node, in the order of `nodes`. */
  readonly used: readonly (readonly number[])[];
  readonly queues: readonly Queue[];
  readonly waiting: Waiting;
}

export interface Source {
  readonly title: string;
  /** False while the view of pods and nodes is not whole, or may be out of date. */
  readonly current: boolean;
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

export interface Queue {
  readonly name: string;
  /** How many queues it is below. */
  readonly depth: number;
  readonly open: boolean;
  readonly resources: readonly QueueResource[];
}

export interface QueueResource {
  readonly name: string;
  readonly used: number;
  readonly share: number | null;
  readonly cap: number | null;
}

export interface Waiting {
  readonly pods: number;
  readonly rowCount: number;
  /** The first in line. */
  readonly rows: readonly WaitingRow[];
}

/** A gang, linked gangs, or the lone pods of one namespace that wait for one reason. */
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
