// Decides which release of kube-scheduler to match: the one that the flags name, or else the API server's.
import type { Connection } from '../kube/connect.js';
import { type FeatureGates, type Features, featuresOf, NEWEST_MINOR } from '../model/features.js';
import { type Clock, sleep } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';

/** A server that does not tell its version delays the start by this much, and no more. */
const PATIENCE_MS = 3000;
const RETRY_MS = 10_000;
/** A cluster may be upgraded while tutti runs. */
const RECHECK_MS = 600_000;

export interface VersionFlags {
  /** The minor number. */
  readonly emulatedVersion?: number;
  readonly featureGates?: FeatureGates;
}

export interface VersionOptions {
  readonly connection: Pick<Connection, 'serverMinor'>;
  readonly clock: Clock;
  readonly log: Log;
  readonly flags: VersionFlags;
}

/** Calls `apply` at once, and again whenever the server's version changes. Resolves when scheduling may start. */
export function followVersion(
  { connection, clock, log, flags }: VersionOptions,
  apply: (features: Features) => void,
): Promise<void> {
  const adopt = (minor: number): void => apply(featuresOf(flags.emulatedVersion ?? minor, flags.featureGates));
  let known: number | undefined;
  let complained = false;

  async function ask(): Promise<void> {
    const reply = await connection.serverMinor();
    clock.after(reply.ok || known !== undefined ? RECHECK_MS : RETRY_MS, () => void ask());
    if (!reply.ok) {
      // The watches report a server that cannot be reached.
      if (known !== undefined || complained || reply.status === 0) return;
      complained = true;
      const assumed = `1.${flags.emulatedVersion ?? NEWEST_MINOR}`;
      return log.info("Cannot read the API server's version", { assumed, err: reply.message });
    }
    if (reply.value === known) return;
    known = reply.value;
    adopt(known);
    if (known > NEWEST_MINOR) {
      const message =
        'Warning: the API server is newer than any that tutti knows, so new scheduling rules may be ignored';
      log.info(message, { server: `1.${known}`, newestKnown: `1.${NEWEST_MINOR}` });
    } else log.verbose(1, "Read the API server's version", { server: `1.${known}` });
  }

  adopt(NEWEST_MINOR);
  return Promise.race([ask(), sleep(clock, PATIENCE_MS)]);
}
