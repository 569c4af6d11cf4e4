import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';

/** Every thread costs memory, and a large host would otherwise get hundreds. */
const DEFAULT_MAX = 16;

function readCgroup(file: string): string {
  try {
    return readFileSync(`/sys/fs/cgroup/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** Node 20's own count overlooks a container's CPU limit. With one core, a thread would only add a hop. */
export function defaultWorkers(cores = availableParallelism(), read = readCgroup): number {
  const limit = read('cpu.max') || `${read('cpu/cpu.cfs_quota_us')} ${read('cpu/cpu.cfs_period_us')}`;
  const [quota = 0, period = 1] = limit.split(' ').map(Number);
  const allowed = Math.min(cores, DEFAULT_MAX, quota > 0 ? Math.floor(quota / period) : Infinity);
  return allowed > 1 ? allowed : 0;
}
