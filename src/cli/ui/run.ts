import { serveViewer } from '../../inspect/web/server.js';
import { causeOf } from '../errors.js';
import { openViewer } from '../open-viewer.js';
import { printable, progressLine } from '../terminal.js';
import type { UiFlags } from '../ui.js';

/** Serves until a fault stops the viewer. */
export async function runUi(flags: UiFlags): Promise<never> {
  const { viewer, clusterName } = await openViewer(flags);
  const progress = progressLine();
  progress.show('Reading the cluster');
  const serving = serveViewer(viewer, clusterName, flags.port).catch((cause: unknown) => {
    throw new Error(`cannot serve on --port=${flags.port}: ${causeOf(cause)}`, { cause });
  });
  const [{ url }] = await Promise.all([serving, viewer.loaded]).finally(progress.clear);
  process.stdout.write(`Showing ${printable(clusterName)} at ${url}\n`);
  throw await viewer.scheduler.failed;
}
