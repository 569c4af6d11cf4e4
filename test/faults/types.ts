// The simulation's own view of nodes, jobs and pods.
import type { DialectName } from '../support/objects.js';

export interface Node {
  name: string;
  room: Record<string, number>;
  zone: string;
  tainted: boolean;
}

export interface Shape {
  asks: Record<string, number>;
  zone?: string;
  tolerant?: boolean;
  hostPort?: boolean;
  apart?: boolean;
  /** Its one GPU is a share of a card. */
  shares?: boolean;
  /** Asked for, but never short. */
  memory?: string;
}

/** Its amounts are cpus. */
export interface Queue {
  name: string;
  cap: number;
  deserved?: number;
  /** Set if its share comes from its weight, and so moves with demand. */
  weight?: number;
  /** Whether it deserves as many GPUs as cpus. */
  sharesGpus?: boolean;
}

export interface Job {
  name: string;
  namespace: string;
  dialect?: DialectName;
  shapes: Shape[];
  minimum: number;
  firstMinimum: number;
  firstSize: number;
  priority: number;
  /** Its `preemptionPolicy` is `Never`. */
  polite?: boolean;
  /** Its pods can end. */
  finite: boolean;
  /** A deadline is kept. A limit that only an annotation gives is overstayed. */
  limit?: { seconds: number; isDeadline: boolean };
  /** Under `order: shortest`, its age does not say where it ranks. */
  ranksBySize?: boolean;
  graceSeconds: number;
  /** Its members must share a zone. */
  oneZone?: boolean;
  /** The burst in which it is submitted. */
  burst?: number;
  queue?: Queue;
  /** The gang that it names, and that does not name it. */
  follows?: Job;
  /** Set if linked gangs form a ring, in which each names only this one. */
  next?: string;
  /** The cpu of its `minResources`. Its first member is a driver, and the others are made once that is bound. */
  promised?: number;
  /** The cpu of its `minResources`, if its pods are made only once its group has been admitted. */
  admittedFor?: number;
  /** Its pods are bound by another scheduler. */
  foreign?: boolean;
  /** For a foreign job, the job whose pods it keeps out of its zone. */
  shuns?: Job;
  /** For a foreign job, the job in whose spread its pods count. */
  joins?: Job;
  /** The `maxUnavailable` of its PodDisruptionBudget. */
  slack?: number;
  /** What tells apart the domains over which it must be spread, with a skew of 1. */
  spread?: 'zone' | 'name';
}

/** Times are revisions, and Infinity until they have come. */
export interface Pod {
  uid: string;
  phase?: string;
  gone?: boolean;
  name: string;
  address: { kind: 'pod'; namespace: string; name: string };
  job: Job;
  index: number;
  shape: Shape;
  node?: string;
  zone?: string;
  createdAt: number;
  boundAt: number;
  endedAt: number;
  leftAt: number;
  /** When it was last given a `nominatedNodeName`, if ever. */
  nominatedAt?: number;
  /** By the clock. */
  createdMs: number;
  boundMs: number;
}

/** The members of a job that count already, and those to choose from. */
export interface Need {
  job: Job;
  counted: Pod[];
  waiting: Pod[];
  minimum: number;
}
