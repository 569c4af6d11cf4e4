import type { Api, Failure } from '../kube/api.js';
import type { PodGroup } from '../model/gang.js';
import type { GroupKind } from '../model/kinds.js';
import type { Clock } from '../runtime/clock.js';
import { backoffMs } from '../util/backoff.js';
import { clip, timestamp } from './format.js';
import { conditionsIn, storedStatus, type StatusDialect, type Stored, type Summary } from './groups/dialect.js';
import { kaiStatus } from './groups/kai.js';
import { koordinatorStatus } from './groups/koordinator.js';
import { nativeStatus } from './groups/native.js';
import { pluginsStatus } from './groups/plugins.js';
import { volcanoStatus } from './groups/volcano.js';
import { PendingWrite, REPORT_LANE, REPORT_STATUS, type Outbox } from './outbox.js';
import type { GroupProgress } from './progress.js';

const DIALECTS: Readonly<Record<GroupKind, StatusDialect>> = {
  koordinatorGroup: koordinatorStatus,
  pluginsGroup: pluginsStatus,
  volcanoGroup: volcanoStatus,
  kaiGroup: kaiStatus,
  nativeGroup: nativeStatus,
};

/** Status writes wait this long, so that the phases which a gang passes through as it starts make one write. */
const GATHER_MS = 200;
const RESTORE_FIRST_MS = 1000;
const RESTORE_MAX_MS = 300_000;

export interface GroupContext {
  readonly api: Api;
  readonly clock: Clock;
  readonly outbox: Outbox;
}

/** Equal for two summaries that call for the same status. */
function keyOf({ phase, counts, conditions, occupiedBy }: Summary): string {
  const causes = conditions?.map(({ type, status, reason, message, cause }) => [
    type,
    status,
    reason,
    cause ?? message,
  ]);
  return JSON.stringify([phase, counts, causes, occupiedBy !== undefined]);
}

function withWarning(summary: Summary, warning: string | undefined): Summary {
  if (!warning || !summary.conditions) return summary;
  const add = (text: string): string => (text.endsWith(warning) ? text : `${text.replace(/\.$/, '')}. ${warning}`);
  const conditions = summary.conditions.map((one) => ({
    ...one,
    message: add(one.message),
    cause: one.cause && add(one.cause),
  }));
  return { ...summary, conditions };
}

/**
 * The status of one group. It is written when the facts change, and not when someone else changes it, so that tutti
 * never fights a dialect's controller. Only a phase that has been wiped is put back, ever more slowly.
 */
export class GroupStatus extends PendingWrite {
  /** The last warning, which every condition's message ends with. */
  warning: string | undefined;
  readonly #dialect: StatusDialect;
  #summary: Summary | undefined;
  #key = '';
  /** Undefined until the stored status has been compared or written, and empty while a write is in doubt. */
  #writtenKey: string | undefined;
  /** The last patch, which the watch may not have shown yet, and the version that it was made from. */
  #written: Stored = {};
  #writtenOver: string | undefined;
  #restores = 0;
  #restoring = false;
  #dropped = false;

  constructor(
    private readonly context: GroupContext,
    private group: PodGroup,
  ) {
    super();
    this.#dialect = DIALECTS[group.kind];
  }

  update(group: PodGroup, progress: GroupProgress): void {
    const { outbox } = this.context;
    const previousKey = this.#key;
    this.group = group;
    this.warning = progress.warning?.message;
    this.#summary = withWarning(this.#dialect.summarize(group, progress, this.#summary), this.warning);
    this.#key = keyOf(this.#summary);
    if (this.#key !== previousKey) {
      if (this.#restoring) outbox.withdraw(this);
      this.#restoring = false;
      if (this.#writtenKey === undefined && this.state === 'idle' && this.#isStored(this.#summary)) {
        this.#writtenKey = this.#key;
      } else outbox.post(this, 'group', GATHER_MS);
    } else if (this.state !== 'delayed' && this.state !== 'waiting' && this.#isWiped()) this.#restoreLater();
  }

  drop(): void {
    this.#dropped = true;
    this.context.outbox.withdraw(this);
  }

  async send(): Promise<Failure | undefined> {
    const { group } = this;
    const key = this.#key;
    const summary = this.#summary!;
    this.#restoring = false;
    if (this.#dropped) return undefined;
    if (this.#writtenKey === undefined && this.#isStored(summary)) this.#writtenKey = key;
    if (key === this.#writtenKey) {
      if (!this.#isWiped()) return undefined;
      this.#restores++;
    }

    const status = this.#render(summary);
    this.#writtenKey = '';
    this.#writtenOver = group.resourceVersion;
    const reply = await this.context.api.patch(
      { kind: group.kind, namespace: group.namespace, name: group.name },
      { metadata: { uid: group.uid }, status },
      this.#dialect.hasSubresource ? REPORT_STATUS : REPORT_LANE,
    );
    if (!reply.ok) return reply;
    this.#writtenKey = key;
    this.#written = status;
    return undefined;
  }

  #restoreLater(): void {
    this.#restoring = true;
    this.context.outbox.post(this, 'group', backoffMs(this.#restores, RESTORE_FIRST_MS, RESTORE_MAX_MS));
  }

  /** An operator that replaces the whole object also replaces a status that is not a subresource. */
  #isWiped(): boolean {
    const { phase, resourceVersion } = this.group;
    const wanted = this.#summary?.phase;
    if (!wanted || phase === wanted || resourceVersion === this.#writtenOver) return false;
    return !phase || phase === this.#dialect.blockingPhase;
  }

  #isStored({ phase, counts = {}, conditions = [], occupiedBy }: Summary): boolean {
    const stored = storedStatus(this.group);
    if ((phase && phase !== this.group.phase) || (occupiedBy && !stored.occupiedBy)) return false;
    if (Object.entries(counts).some(([field, count]) => (stored[field] ?? 0) !== count)) return false;
    if (!this.#dialect.conditions) return true;
    const { field, types } = this.#dialect.conditions;
    const own = conditionsIn(stored, field).filter(({ type }) => types.includes(type as string));
    return (
      own.length === conditions.length &&
      conditions.every(({ type, status, reason, message }) =>
        own.some(
          (it) => it.type === type && it.status === status && it.reason === reason && it.message === clip(message),
        ),
      )
    );
  }

  #render({ phase, counts, conditions = [], occupiedBy, scheduling }: Summary): Stored {
    const stored = storedStatus(this.group);
    const now = timestamp(this.context.clock.now());
    const status: Record<string, unknown> = { ...(phase && { phase }), ...counts };
    if (occupiedBy && !stored.occupiedBy) status.occupiedBy = occupiedBy;
    if (scheduling && !stored.scheduleStartTime) status.scheduleStartTime = this.#written.scheduleStartTime ?? now;
    if (!this.#dialect.conditions) return status;

    const { field, types } = this.#dialect.conditions;
    const earlier = conditionsIn(field in this.#written ? this.#written : stored, field);
    const own = conditions.map(({ type, status, reason, message, extra }) => {
      const since = earlier.find((it) => it.type === type && it.status === status)?.lastTransitionTime;
      return { type, status, reason, message: clip(message), lastTransitionTime: since ?? now, ...extra };
    });
    // A merge patch replaces a list whole.
    const others = conditionsIn(stored, field).filter(({ type }) => !types.includes(type as string));
    status[field] = others.concat(own);
    return status;
  }
}
