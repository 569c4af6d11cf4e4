import type { DeviceUse } from '../../cache/device-use.js';
import type { Borrower } from '../view/borrowers.js';

// What `tutti explain -o json` prints. Amounts are Kubernetes quantities.

export interface Subject {
  readonly kind: 'pod' | 'gang';
  readonly namespace: string;
  readonly name: string;
}

export type State =
  | 'waiting'
  /** Nothing is in its way, yet it has no node. */
  | 'fits'
  /** A gang that runs below its minimum. */
  | 'short'
  | 'gated'
  | 'other-scheduler'
  /** A group with no pods. */
  | 'empty'
  | 'bound'
  | 'terminating'
  | 'finished';

export interface Explanation extends Subject {
  /** Goes up only when a field is removed or changes its meaning. */
  readonly formatVersion: 1;
  readonly state: State;
  readonly reason: string | null;
  readonly message: string;
  /** What the cluster's own scheduler last wrote on the pod. */
  readonly reported: { readonly reason: string; readonly message: string } | null;
  readonly line: Place | null;
  readonly fit: Fit | null;
  /** Null unless a trial has shown that this lets it start. */
  readonly remedy: Remedy | null;
  readonly forecast: Timing | null;
  /** The most members with which the gang would start now, if that is fewer than its minimum. */
  readonly smallerSize: { readonly members: number; readonly gpus: number } | null;
  /** Who holds its queue's share. */
  readonly borrowers: readonly Borrower[];
  /** The cards and devices that its bound pods hold, with how full each is. */
  readonly devices: readonly DeviceUse[];
  readonly notes: readonly string[];
}

/** Times are in RFC 3339, and null if there is no forecast. */
export interface Timing {
  readonly expectedStart: string | null;
  readonly latestStart: string | null;
  readonly whyNone: string | null;
  /** The first few jobs that have to end before it starts, and how many there are. */
  readonly waitsFor: readonly string[];
  readonly waitsForCount: number;
}

export interface Place {
  /** From 1. */
  readonly position: number;
  readonly length: number;
  readonly queue: string | null;
  readonly priority: number;
  /** The first few. */
  readonly ahead: readonly Rival[];
}

export interface Rival {
  readonly kind: Subject['kind'];
  readonly name: string;
  readonly pods: number;
  readonly queue: string | null;
  readonly priority: number;
  /** Whether it can start now, and so takes its room first. */
  readonly starts: boolean;
}

export interface Fit {
  /** The pods that must start together, and how many of them find a node. */
  readonly members: number;
  readonly fitting: number;
  /** Such as `in one "rack"`. */
  readonly within: string | null;
  /** The first that finds none. A node that lacks several resources counts for each. */
  readonly misfit: string | null;
  readonly nodes: number;
  readonly turnedAway: readonly { readonly rule: string; readonly nodes: number }[];
}

/** Every part is needed. */
export interface Remedy {
  readonly nodes: {
    readonly count: number;
    readonly like: string;
    readonly allocatable: Record<string, string>;
  } | null;
  readonly quota: readonly QuotaRaise[];
}

export interface QuotaRaise {
  /** Such as `queue research` or `ElasticQuota team/quota`. */
  readonly object: string;
  readonly limit: 'cap' | 'max' | 'min';
  readonly resource: string;
  readonly more: string;
  readonly to: string;
}
