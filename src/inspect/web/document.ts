// The page as one document, with its script and styles inside it.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { built } from '../../engine/kernels.js';
import type { Snapshot } from '../page/snapshot.js';
import { STYLES } from './styles.js';

/** Each comes after those that it imports. Joined, they share one scope, so their top-level names must differ. */
const MODULES = ['dom', 'format', 'layout', 'heat-map', 'panels', 'main'];

const BODY = /* html */ `
<header><h1>tutti</h1><span id="title" class="muted"></span><span id="state" class="badge" role="status">connecting</span></header>
<div id="totals"></div>
<main>
  <section class="card">
    <header>
      <h2>Nodes</h2>
      <label class="muted">Colour by <select id="resource"></select></label>
      <label class="muted">Group by <select id="label"></select></label>
      <input id="search" type="search" placeholder="Find a node" aria-label="Find a node">
    </header>
    <div id="map" tabindex="0"><div id="extent"><canvas id="canvas" role="img"></canvas></div></div>
    <div class="legend">
      idle <i class="ramp"></i> full <i class="apart lacking"></i> has none <i class="apart cordoned"></i> cordoned
    </div>
  </section>
  <aside>
    <section id="queue-card" class="card" hidden>
      <header>
        <h2>Queues <span id="queue-resource" class="badge"></span></h2>
        <div class="legend"><i class="share"></i> share <i class="apart borrowed"></i> borrowed <i class="apart cap"></i> cap</div>
      </header>
      <ul id="queues"></ul>
    </section>
    <section id="waiting-card" class="card"><h2>Waiting, in order</h2><ul id="waiting"></ul></section>
  </aside>
</main>
<div id="tooltip" class="card" role="tooltip" hidden></div>`;

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** With a snapshot, the page stands alone and may fetch nothing. Without one, it follows its server's events. */
export function renderPage(snapshot?: Snapshot): string {
  const script = MODULES.map((name) => readFileSync(built(`inspect/page/${name}.js`), 'utf8'))
    .join('')
    .replace(/^import .*\n|^export /gm, '');
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(STYLES)}`,
    `connect-src '${snapshot ? 'none' : 'self'}'`,
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
  ];
  // Only a `<` can end a script element or open a comment in it.
  const data = JSON.stringify(snapshot ?? null).replaceAll('<', '\\u003c');
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tutti</title>
<style>${STYLES}</style>
${BODY}
<script id="snapshot" type="application/json">${data}</script>
<script type="module">${script}</script>
</html>
`;
}
