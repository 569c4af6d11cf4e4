// The page as one document, with its script and styles inside it.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { built } from '../../engine/kernels.js';
import type { Snapshot } from '../page/snapshot.js';
import { STYLES } from './styles.js';

/** Each comes after those that it imports. Joined, they share one scope, so their top-level names must differ. */
const MODULES = [
  'dom',
  'format',
  'choices',
  'groups',
  'search',
  'layout',
  'heat-map',
  'node-panel',
  'queue-list',
  'job-list',
  'totals',
  'feed',
  'main',
];

const BODY = /* html */ `
<header>
  <h1>tutti</h1><span id="title" class="muted"></span>
  <span id="matches" class="muted" role="status"></span>
  <input id="search" type="search" placeholder="Find a job, a node or a rack" aria-label="Find a job, a node or a rack">
  <span id="state" class="badge" role="status">connecting</span>
</header>
<div id="totals"></div>
<main>
  <div class="column">
    <section id="map-card" class="card">
      <header>
        <h2>Nodes</h2>
        <label class="muted">Colour by <select id="resource"></select></label>
        <label class="muted">Group by <select id="label"></select></label>
        <label class="muted">Sort by <select id="sort"><option>use</option><option>name</option></select></label>
      </header>
      <div id="map" tabindex="0" role="group" aria-label="Nodes. The arrow keys choose one, and Escape lets it go.">
        <div id="extent"><canvas id="canvas" role="img"></canvas></div>
      </div>
      <div class="legend">
        idle <i class="ramp"></i> full <i class="apart lacking"></i> has none <i class="apart cordoned"></i> cordoned
        <b class="apart error">✕</b> not ready <i class="apart found"></i> found
      </div>
    </section>
    <section id="queue-card" class="card" hidden>
      <header>
        <h2>Queues</h2>
        <div class="legend"><i class="share"></i> share <i class="apart borrowed"></i> borrowed <i class="apart cap"></i> cap</div>
      </header>
      <p id="queue-notes" class="warning"></p>
      <ul id="queues"></ul>
    </section>
  </div>
  <aside class="column">
    <section id="node" class="card" aria-live="polite" hidden>
      <header><h2 id="node-name"></h2><button id="close" aria-label="Close the node's panel">Close</button></header>
      <div id="node-details"></div>
    </section>
    <section id="job-card" class="card">
      <header>
        <h2>Jobs</h2>
        <label class="muted">Show <select id="show">
          <option>all</option><option>waiting</option><option>short</option><option>gated</option><option>running</option>
        </select></label>
      </header>
      <p id="job-notes" class="warning"></p>
      <div id="job-list"><ul id="jobs"></ul><button id="more" hidden></button></div>
    </section>
    <section id="eviction-card" class="card" hidden><h2>Evicted</h2><ul id="evictions"></ul></section>
  </aside>
</main>
<div id="tooltip" class="card" role="tooltip" hidden></div>`;

const hashOf = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

/** With a snapshot, the page stands alone and may fetch nothing. Without one, it polls its server. */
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
