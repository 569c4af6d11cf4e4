import { servePage, serveViewer } from '../../inspect/web/server.js';
import { causeOf } from '../errors.js';
import { openViewer } from '../open-viewer.js';
import { simulateInputs } from '../simulate/run.js';
import { printable, progressLine, warn } from '../terminal.js';
import type { UiFlags } from '../ui.js';

/** Serves until a fault stops the viewer, or for ever. */
export async function runUi(inputs: readonly string[], flags: UiFlags): Promise<void> {
  const refuse = (cause: unknown): never => {
    throw new Error(`cannot serve on --port=${flags.port}: ${causeOf(cause)}`, { cause });
  };
  const announce = (what: string, url: string): void =>
    void process.stdout.write(`Showing ${printable(what)} at ${url}\n`);
  if (inputs.length > 0) {
    let page = '';
    const { notes } = await simulateInputs(inputs, { ...flags, output: 'text' }, (html) => void (page = html));
    warn(notes);
    return announce('the simulation', (await servePage(page, flags.port).catch(refuse)).url);
  }

  const { viewer, clusterName } = await openViewer(flags);
  const progress = progressLine();
  progress.show('Reading the cluster');
  const serving = serveViewer(viewer, clusterName, flags.port).catch(refuse);
  const [{ url }] = await Promise.all([serving, viewer.loaded]).finally(progress.clear);
  announce(clusterName, url);
  throw await viewer.scheduler.failed;
}
