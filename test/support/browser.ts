import { existsSync } from 'node:fs';
import path from 'node:path';
import { chromium } from 'playwright-core';

/** Undefined, after a warning, if there is none. In CI that is an error. */
export function findChromium() {
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const folders = (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
  const found = names.flatMap((name) => folders.map((folder) => path.join(folder, name))).find(existsSync);
  if (found) return found;
  const advice = 'chromium was not found on PATH';
  if (process.env.CI) throw new Error(advice);
  console.warn(`\n!!! SKIPPING THE TESTS OF THE WEB PAGE !!!\n${advice}\n`);
}

export function launch(executablePath) {
  const quiet = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'];
  return chromium.launch({ executablePath, args: quiet.map((feature) => `--disable-${feature}`) });
}
