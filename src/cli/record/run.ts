import { type RecordedJob, Recording } from '../../inspect/recording.js';
import { gpusIn } from '../../inspect/view/resources.js';
import { isFinished } from '../../model/pod.js';
import { systemClock as clock, sleep } from '../../runtime/clock.js';
import { TRACE_HEADER, traceRow } from '../../sim/trace/csv.js';
import { openViewer } from '../open-viewer.js';
import type { RecordFlags } from '../record.js';
import { counted, printable } from '../terminal.js';

export async function runRecord(flags: RecordFlags, interrupted: Promise<void>): Promise<void> {
  const { viewer, clusterName } = await openViewer(flags);
  if (!(await Promise.race([viewer.loaded.then(() => true), interrupted]))) return;
  let [origin, jobs, gpuMs] = [clock.now(), 0, 0];
  const write = ({ name, submittedAt, durationMs, gpus, queue, priority, limitMs }: RecordedJob): void => {
    const [submit_s, duration_s] = [Math.max(0, submittedAt - origin), durationMs].map((ms) =>
      Math.round(ms / 1000),
    ) as [number, number];
    process.stdout.write(
      traceRow({
        job: name,
        submit_s,
        duration_s,
        gpus: Math.ceil(gpus),
        queue,
        priority,
        limit_s: limitMs && limitMs / 1000,
      }),
    );
    jobs++;
    gpuMs += gpus * durationMs;
  };
  const recording = await viewer.read(({ cache }) => {
    // Second 0 is when the oldest job that may yet be written was submitted.
    for (const pod of cache.pods.all())
      if (!isFinished(pod) && gpusIn(pod.shape.requests) > 0)
        origin = Math.min(origin, pod.createdAt, cache.gangs.of(pod)?.group?.createdAt ?? Infinity);
    for (const { size, group } of cache.gangs.all())
      if (size === 0 && group?.phase === 'Pending') origin = Math.min(origin, group.createdAt);
    process.stdout.write(TRACE_HEADER);
    return Promise.resolve(new Recording(cache, write));
  });
  process.stderr.write(`Recording ${printable(clusterName)}. Second 0 is ${new Date(origin).toISOString()}.\n`);
  const failure = await Promise.race([
    interrupted,
    viewer.scheduler.failed,
    ...(flags.duration ? [sleep(clock, flags.duration)] : []),
  ]);
  const running = recording.close();
  await new Promise((resolve) => process.stdout.write('', resolve));
  const cut = running > 0 ? ` ${running} still ran, and have their time so far.` : '';
  process.stderr.write(`Recorded ${counted(jobs, 'job')} and ${(gpuMs / 3_600_000).toFixed(1)} GPU-hours.${cut}\n`);
  if (failure) throw failure;
}
