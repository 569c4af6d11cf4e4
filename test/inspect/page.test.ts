// The page in Chromium: as the file that `simulate --html` writes, and live.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { serveViewer } from '../../src/inspect/web/server.js';
import { findChromium, launch } from '../support/browser.js';
import { gang, GPU, node, object, pod } from '../support/objects.js';
import { viewerOn } from '../support/viewing.js';
import { World } from '../support/world.js';

const executable = findChromium();
const PATIENCE = { timeout: 60_000 };

describe.skipIf(!executable)('the page', () => {
  const folder = mkdtempSync(join(tmpdir(), 'tutti-page-'));
  let browser;
  beforeAll(async () => (browser = await launch(executable)));
  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  async function open(url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 }, ...options });
    onTestFinished(() => page.close());
    const [errors, requests] = [[], []];
    page.on('pageerror', ({ message }) => errors.push(message));
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(url);
    return { page, errors, requests };
  }

  function simulated(...items) {
    const file = join(folder, 'page.html');
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: items.flat() });
    const { status, stderr } = spawnSync(process.execPath, ['dist/cli/main.js', 'simulate', '-', '--html', file], {
      input,
    });
    expect(status, String(stderr)).toBe(0);
    return pathToFileURL(file).href;
  }

  async function served(world, title = 'test') {
    const server = await serveViewer(await viewerOn(world), title, 0);
    const ticker = setInterval(() => void world.settle(1000), 50);
    onTestFinished(() => (clearInterval(ticker), server.close()));
    return server;
  }

  /** The first square is at the top left, under its group's title. */
  const FIRST = { x: 3, y: 23 };
  async function hoverFirst(page) {
    await page.hover('#canvas', { position: FIRST });
    return page.innerText('#tooltip');
  }
  const colourOfFirst = (page) =>
    page.$eval(
      '#canvas',
      (canvas, { x, y }) => {
        const [red, green, blue] = canvas.getContext('2d').getImageData(x, y, 1, 1).data;
        return `#${((1 << 24) | (red << 16) | (green << 8) | blue).toString(16).slice(1)}`;
      },
      FIRST,
    );
  const heat = (page, level) =>
    page.$eval('body', (body, name) => globalThis.getComputedStyle(body).getPropertyValue(name), `--heat-${level}`);

  test.each(['light', 'dark'])('shows nodes, queues and reasons from one file, in %s', async (colorScheme) => {
    const queue = object('volcanoQueue', 'default', {
      spec: { deserved: { [GPU]: '4' }, capability: { [GPU]: '64' } },
    });
    const nodes = [0, 1, 2, 3].map((n) =>
      node(`n${n}`, { gpu: 8, labels: { rack: `r${n >> 1}`, pool: `p${1 - (n % 2)}` } }),
    );
    const url = simulated(
      queue,
      nodes,
      pod('up', { gpu: 8, spec: { nodeName: 'n0' } }),
      gang('job', 4, { each: { gpu: 8 } }).objects,
    );
    const { page, errors, requests } = await open(url, { colorScheme });

    expect(await page.innerText('#totals')).toMatch(/25%\s*8 of 32/);
    expect(await page.innerText('#queues')).toMatch(/default\s+used 8 · share 4 · cap 64/);
    expect(await page.innerText('#waiting')).toMatch(/default\/job\s+Unschedulable.*3 of the 4 members/s);
    expect(await colourOfFirst(page)).toBe(await heat(page, 5));
    expect(await hoverFirst(page)).toMatch(/^n0\s+nvidia.com\/gpu\s+8 of 8.*rack\s+r0/s);
    await page.selectOption('#resource', 'cpu');
    expect(await colourOfFirst(page)).toBe(await heat(page, 0));
    await page.selectOption('#label', 'pool');
    expect(await hoverFirst(page)).toMatch(/^n1\s/);
    expect([errors, requests]).toEqual([[], [url]]);
  });

  test('names and messages stay text', async () => {
    const markup = '</script><!--<img src=x onerror="document.title=1"><script>$&$`';
    const labels = { [markup]: markup, ['__proto__']: 'constructor' };
    const unscheduled = {
      conditions: [{ type: 'PodScheduled', status: 'False', reason: markup, message: `${markup}\n\ndata: x` }],
    };
    const objects = [
      node('a', { labels }),
      node('b', { labels }),
      node('c'),
      pod('lone', { cpu: 99, status: unscheduled }),
    ];
    const annotations = {
      'gang.scheduling.koordinator.sh/name': markup,
      'gang.scheduling.koordinator.sh/min-available': markup,
    };
    objects.push(pod('member', { annotations }));

    for (const url of [simulated(objects), (await served(new World(objects), markup)).url]) {
      const { page, errors } = await open(url);
      await expect.poll(() => page.innerText('#waiting'), PATIENCE).toContain(`default/${markup}`);
      await page.selectOption('#label', markup);
      expect(await hoverFirst(page)).toContain(markup);
      expect(await page.locator('img, script').count()).toBe(2);
      expect(errors).toEqual([]);
    }
  });

  test('10,000 nodes fit in a canvas no larger than the view, and can be found', async () => {
    const nodes = Array.from({ length: 10_000 }, (_, n) =>
      node(`n${10_000 + n}`, { labels: { rack: `r${n >> 4}`, zone: `z${n % 3}` } }),
    );
    const { page, errors } = await open(simulated(nodes));
    expect(await page.innerText('#totals')).toContain('10,000');
    expect(await hoverFirst(page)).toMatch(/^n10000\s/);
    await page.fill('#search', 'n19999');
    expect(await page.$eval('#map', (map) => map.scrollTop)).toBeGreaterThan(1000);
    expect(await page.$eval('#canvas', (canvas) => canvas.height)).toBeLessThan(800);
    expect(await page.locator('*').count()).toBeLessThan(200);
    expect(errors).toEqual([]);
  });

  test('it follows the cluster from empty, keeps what was picked, and says when it is cut off', async () => {
    const world = new World();
    const server = await served(world);
    const { page, errors } = await open(server.url);
    await expect.poll(() => page.innerText('#state'), PATIENCE).toBe('live');
    world.add(node('n', { gpu: 8 }), pod('big-0', { cpu: 9 }), pod('big-1', { cpu: 9 }));
    await expect.poll(() => page.innerText('#waiting'), PATIENCE).toMatch(/big-0 and 1 more.*Insufficient cpu/s);
    await page.selectOption('#resource', 'cpu');
    world.remove('big').add(pod('up', { cpu: 4, spec: { nodeName: 'n' } }));
    await expect.poll(() => page.innerText('#waiting'), PATIENCE).toBe('Nothing is waiting.');
    expect(await colourOfFirst(page)).toBe(await heat(page, 2));
    expect(errors).toEqual([]);
    server.close();
    await expect.poll(() => page.innerText('#state'), PATIENCE).toBe('disconnected');
  });
});
