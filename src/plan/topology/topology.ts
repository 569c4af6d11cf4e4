import type { Cluster } from '../../cluster/cluster.js';
import type { Site } from '../../cluster/sites.js';
import type { Arena } from '../../engine/arena.js';
import type { Pointer } from '../../engine/kernels.js';
import type { Pod, Wait } from '../../model/types.js';
import type { Fit, Fitter } from '../fit.js';
import type { Judge } from '../judge.js';
import type { Trial } from '../trial.js';

// PLACEHOLDER
/** Fits pods with their gangs' topology requests, and their required affinity to one another, taken into account. */
export class Topology {
  readonly #fitter: Fitter;

  constructor(_cluster: Cluster, _judge: Judge, fitter: Fitter) {
    this.#fitter = fitter;
  }

  /** Why a request cannot be evaluated. The pods are woken by the topic `topology`. */
  refusal(_pods: readonly Pod[]): Wait | undefined {
    return undefined;
  }

  /** As Fitter.fit. Members of a gang that are already charged to the ledger pin its domain. */
  async fit(trial: Trial, pods: readonly Pod[]): Promise<Fit> {
    return this.#fitter.fit(trial, pods);
  }

  /** The domains, any one of which all the pods must share, whatever room they have. Undefined if there is no such rule. */
  requiredDomains(_pods: readonly Pod[]): (readonly Site[])[] | undefined {
    return undefined;
  }

  /** For pods that did not fit: the mask of the domain that came closest, and a phrase such as `in one "rack"`. */
  closest(_arena: Arena, _pods: readonly Pod[]): { within: Pointer; phrase: string } | undefined {
    return undefined;
  }
}
