import type { Question } from '../inspect/explain/subject.js';
import { UsageError } from './errors.js';

/** kubectl's short names, and the two kinds that a bare plural would not find. */
const ALIASES = new Map(
  Object.entries({
    pod: 'po',
    gang: 'pg podgroup',
    queue: 'q elasticquota eq',
    vcjob: 'vj',
    deployment: 'deploy',
    statefulset: 'sts',
    replicaset: 'rs',
    daemonset: 'ds',
    leaderworkerset: 'lws',
    sparkapplication: 'sparkapp',
  }).flatMap(([kind, names]) => [kind, ...names.split(' ')].map((name) => [name, kind] as const)),
);

/** Takes `KIND/NAME`, with kubectl's spellings of the kind. */
export function readSubject(words: string): Omit<Question, 'namespace'> {
  const [, typed, group, name] = /^([a-z]+)(\.[a-z0-9.-]+)?\/(.+)$/is.exec(words) ?? [];
  if (!typed || !name)
    throw new UsageError(`expected KIND/NAME, such as job/train, pod/train-0 or queue/research, not "${words}"`);
  const word = typed.toLowerCase();
  const singular = word.replace(/s$/, '');
  const kind = ALIASES.get(word) ?? ALIASES.get(singular) ?? singular;
  return { kind: kind === 'job' && group?.endsWith('volcano.sh') ? 'vcjob' : kind, name };
}
