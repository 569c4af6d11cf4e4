import type { Api } from '../../kube/api.js';
import type { Extenders } from '../../kube/extenders/extenders.js';
import type { Clock } from '../../runtime/clock.js';
import type { Log } from '../../runtime/log.js';
import type { CommitHost, NodeAgents } from './contract.js';
import type { Window } from './window.js';

export interface CommitterOptions {
  readonly api: Api;
  readonly clock: Clock;
  readonly log: Log;
  readonly host: CommitHost;
  readonly agents?: NodeAgents;
  readonly extenders?: Extenders | undefined;
}

/** What all the commits of one committer share. */
export interface Context extends CommitterOptions {
  readonly window: Window;
  readonly stopping: AbortSignal;
}
