import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { serveViewer } from '../../src/inspect/web/server.js';
import { parseManifests } from '../../src/sim/input/manifests.js';
import { forbidding } from '../claims/objects.js';
import { findChromium, launch } from '../support/browser.js';
import { busyCluster, ownedBy, teamJob } from '../support/busy.js';
import { hamiNode, holding, share } from '../support/cards.js';
import { gang, GPU, node, object, pod } from '../support/objects.js';
import { viewerOn } from '../support/viewing.js';
import { World } from '../support/world.js';
// The page in Chromium: as the file that `simulate --html` writes, and live.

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
    // What the canvas has written since it was last cleared.
    await page.addInitScript(() => {
      const pen = globalThis.CanvasRenderingContext2D.prototype;
      const { fillText, scale } = pen;
      pen.scale = function (...args) {
        globalThis.written = [];
        scale.apply(this, args);
      };
      pen.fillText = function (...args) {
        globalThis.written.push(args[0]);
        fillText.apply(this, args);
      };
    });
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

  async function served(world, title = 'test', options = {}) {
    const server = await serveViewer(await viewerOn(world, options), title, 0);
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
    expect(await page.innerText('#queues')).toMatch(
      /default\s+nvidia.com\/gpu\s+used 8 · share 4 · cap 64 · borrowed 4 · waiting 32/,
    );
    expect(await page.innerText('#jobs')).toMatch(
      /default\/job\s+waiting.*Unschedulable needs 32 .*3 of the 4 members/s,
    );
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
      await expect.poll(() => page.innerText('#jobs'), PATIENCE).toContain(`default/${markup}`);
      await page.selectOption('#label', markup);
      expect(await hoverFirst(page)).toContain(markup);
      expect(await page.locator('img, script').count()).toBe(2);
      expect(errors).toEqual([]);
    }
  });

  /** How many pixels of the map have the colour of this name. */
  const pixels = (page, name) =>
    page.$eval(
      '#canvas',
      (canvas, name) => {
        const wanted = parseInt(globalThis.getComputedStyle(canvas).getPropertyValue(`--${name}`).slice(1), 16);
        const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        let count = 0;
        for (let at = 0; at < data.length; at += 4)
          if (data[at + 3] > 200 && ((data[at] << 16) | (data[at + 1] << 8) | data[at + 2]) === wanted) count++;
        return count;
      },
      name,
    );
  const shows = (page, selector) => expect.poll(() => page.innerText(selector), PATIENCE);

  test('among 10,000 nodes and 10,000 jobs, a node, a rack and a job are found and outlined', async () => {
    const nodes = Array.from({ length: 10_000 }, (_, n) =>
      node(`gpu-${n}`, { labels: { rack: `r${n >> 4}`, zone: `z${n % 3}` } }),
    );
    const jobs = nodes.map((_, n) =>
      pod(`p${n}`, { cpu: 1, ...ownedBy('batch/v1', 'Job', `job-${n}`), spec: { nodeName: `gpu-${n >> 1}` } }),
    );
    const { page, errors } = await open(simulated(nodes, jobs));
    expect(await page.innerText('#totals')).toContain('10,000');
    expect(await pixels(page, 'found')).toBe(0);
    for (const [typed, want] of [
      ['GPU-143', 'Found 1 node'],
      ['r77', 'Found 16 nodes'],
      ['job-9998', 'Found 1 job on 1 node'],
      ['gpu-9999', 'Found 1 node'],
    ]) {
      await page.fill('#search', typed);
      expect(await page.innerText('#matches')).toBe(want);
      await expect.poll(() => pixels(page, 'found'), PATIENCE).toBeGreaterThan(20);
    }
    expect(await page.$eval('#map', (map) => map.scrollTop)).toBeGreaterThan(1000);
    await page.fill('#search', 'absent');
    expect(await page.innerText('#matches')).toBe('Nothing matches');
    await page.fill('#search', '');
    for (let clicks = 0; clicks < 2; clicks++) await page.click('#more');
    expect(await page.locator('#jobs li').count()).toBe(400);
    expect(await page.$eval('#canvas', (canvas) => canvas.height)).toBeLessThan(800);
    expect(errors).toEqual([]);
  });

  test('a job shows its state, reason and forecast, and evictions are listed', async () => {
    const limited = { cpu: 8, spec: { activeDeadlineSeconds: 3600, restartPolicy: 'Never' } };
    const objects = [
      node('n'),
      pod('low', { cpu: 8, spec: { nodeName: 'n' } }),
      pod('first', { ...limited, spec: { ...limited.spec, priority: 9 } }),
      pod('next', limited),
    ];
    const { page } = await open(simulated(objects));
    expect(await page.innerText('#evictions')).toMatch(/default\/low\s+1 pod.*for pod default\/first/s);
    await page.fill('#search', 'next');
    expect(await page.innerText('#jobs')).toMatch(
      /^default\/next\s+waiting\s+number 1 in line.*Insufficient cpu.*Expected to start at/s,
    );
  });

  test('a click, a tap or the keyboard opens a node, whose panel is kept current and fits a narrow window', async () => {
    const world = new World(hamiNode('n0', 2), hamiNode('n1', 2));
    const { page } = await open((await served(world)).url, { viewport: { width: 340, height: 900 }, hasTouch: true });
    await shows(page, '#state').toBe('live');
    await page.tap('#canvas', { position: FIRST });
    expect(await page.innerText('#node')).toMatch(/^n0.*No job runs here/s);
    world.add(pod('notebook', { ...share(25), annotations: holding('n0-1', 25), spec: { nodeName: 'n0' } }));
    await shows(page, '#node').toMatch(/default\/notebook\s+running.*n0-1\s+NVIDIA-A100: 25%, 1 holder/s);
    expect(await page.$eval('html', ({ scrollWidth }) => scrollWidth)).toBeLessThanOrEqual(340);

    await page.press('#map', 'ArrowRight');
    expect(await page.innerText('#node-name')).toBe('n1');
    await page.press('#map', 'Escape');
    expect(await page.isHidden('#node')).toBe(true);
    await page.click('#canvas', { position: FIRST });
    expect(await page.innerText('#node-name')).toBe('n0');

    expect(await pixels(page, 'error')).toBe(0);
    world.add(hamiNode('n0', 2, { status: { conditions: [{ type: 'Ready', status: 'False' }] } }));
    await shows(page, '#node-name').toContain('not ready');
    expect(await pixels(page, 'error')).toBeGreaterThan(10);
  });

  test('queues show their shares, exact figures, readable bars and the cap that binds', async () => {
    const weighted = await open(simulated(parseManifests(readFileSync('examples/queues/weights.yaml'))));
    expect(await weighted.page.innerText('#queues')).toMatch(/product\s+nvidia.com\/gpu\s+used 12 · share 12/);

    const capped = (name, capability) => object('volcanoQueue', name, { spec: { capability } });
    const inQueue = (name, size) => pod(name, { ...size, annotations: { 'scheduling.volcano.sh/queue-name': name } });
    const queues = [capped('a', { [GPU]: '10000' }), capped('b', { cpu: '250m' }), capped('c', { cpu: '1' })];
    const { page } = await open(
      simulated(
        node('n', { gpu: 8 }),
        queues,
        inQueue('a', { gpu: 2 }),
        inQueue('b', { cpu: '240m' }),
        inQueue('c', { cpu: 2, gpu: 1 }),
      ),
    );
    expect(await page.innerText('#queues')).toMatch(
      /cap 10000.*cpu\s+used 240m · share 240m · cap 250m.*c\s*stopped by its cpu cap.*cap 1 · waiting 2/s,
    );
    expect(await page.$eval('#queues .fill', ({ style }) => parseFloat(style.width))).toBeGreaterThan(50);
  });

  test('with no scheduler running, the reasons are those of the present', async () => {
    const cap = (gpus) => object('volcanoQueue', 'q', { spec: { capability: { [GPU]: `${gpus}` } } });
    const world = new World(
      node('n', { gpu: 8 }),
      cap(4),
      ['a', 'b', 'c'].map((name) => teamJob(name, 'q', 1, [undefined])),
    );
    (await world.start({ profiles: [{ name: 'volcano' }] })).crash();
    const { page } = await open((await served(world)).url);
    await shows(page, '#jobs').toContain('has a cap of 4');
    world.add(cap(64));
    await shows(page, '#jobs').not.toContain('has a cap of 4');
    expect((await page.innerText('#jobs')).match(/It fits|needs 8 nvidia.com\/gpu; 0 are free/g)).toEqual([
      'It fits',
      ...Array(2).fill('needs 8 nvidia.com/gpu; 0 are free'),
    ]);
  });

  test('queues that may not be listed leave a note', async () => {
    const { page } = await open((await served(new World(node('n')), 'test', { wrap: forbidding('volcanoQueue') })).url);
    await shows(page, '#queue-card').toMatch(/could not be read.*queues.scheduling.volcano.sh/);
  });

  test('racks with long names can be told apart, and go by use or by name', async () => {
    const nodes = Array.from({ length: 60 }, (_, n) =>
      node(`n${n}`, { labels: { rack: `datacentre-east-row${n >> 1}-liquid-cooled-nvl72-gpu` } }),
    );
    const { page } = await open(simulated(nodes, pod('p', { cpu: 8, spec: { nodeName: 'n34' } })));
    const titles = async () => (await page.evaluate(() => globalThis.written)).filter((text) => !text.endsWith('%'));
    expect([new Set(await titles()).size, (await titles())[0]]).toEqual([30, '…row17…']);
    await page.selectOption('#sort', 'name');
    expect((await titles())[0]).toBe('…row0…');
  });

  test('the URL keeps the view, a seventh tab loads, and a server that does not answer is called stale', async () => {
    const { url } = await served(new World(busyCluster()));
    const context = await browser.newContext();
    onTestFinished(() => context.close());
    const page = await context.newPage();
    await page.goto(url);
    await shows(page, '#state').toBe('live');
    await page.selectOption('#resource', 'cpu');
    await page.selectOption('#show', 'running');
    await page.click('#jobs button');
    await page.press('#map', 'Enter');
    for (let tabs = 1; tabs < 8; tabs++) {
      const tab = await context.newPage();
      await tab.goto(page.url());
      await shows(tab, '#node-name').toBe('gpu-0');
      expect(await Promise.all(['#resource', '#show', '#search'].map((id) => tab.inputValue(id)))).toEqual([
        'cpu',
        'running',
        'shop/ranker',
      ]);
    }
    await page.route('**/snapshot*', () => {});
    await shows(page, '#state').toMatch(/^stale: no answer since/);
  });

  test('it follows the cluster from empty, keeps what was picked, and says when it is cut off', async () => {
    const world = new World();
    const server = await served(world);
    const { page, errors } = await open(server.url);
    await expect.poll(() => page.innerText('#state'), PATIENCE).toBe('live');
    world.add(node('n', { gpu: 8 }), pod('big-0', { cpu: 9 }), pod('big-1', { cpu: 9 }));
    await expect.poll(() => page.innerText('#jobs'), PATIENCE).toMatch(/big-0.*big-1.*Insufficient cpu/s);
    await page.selectOption('#resource', 'cpu');
    world.remove('big').add(pod('up', { cpu: 4, spec: { nodeName: 'n' } }));
    await expect.poll(() => page.innerText('#jobs'), PATIENCE).toMatch(/^default\/up\s+running/);
    expect(await colourOfFirst(page)).toBe(await heat(page, 2));
    expect(errors).toEqual([]);
    server.close();
    await expect.poll(() => page.innerText('#state'), PATIENCE).toMatch(/^stale: disconnected since/);
  });
});
