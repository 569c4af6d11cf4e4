import { type Choice, choose, chosen, offer } from './choices.js';
import { byId, element, fill } from './dom.js';
import { follow, showState } from './feed.js';
import { counted, formatNumber } from './format.js';
import { groupsOf } from './groups.js';
import { HeatMap } from './heat-map.js';
import { evictionRow, jobRow } from './job-list.js';
import { nodeDetails, nodeFacts, nodeTitle } from './node-panel.js';
import { queueRows } from './queue-list.js';
import { type Found, search } from './search.js';
import type { Snapshot } from './snapshot.js';
import { totalTiles } from './totals.js';

// Shows the snapshot that is in the page, or else the ones that the server has.
const TOOLTIP_GAP = 14;
const JOBS_PER_PAGE = 100;

const searchBox = byId<HTMLInputElement>('search');
const tooltip = byId('tooltip');
const heatMap = new HeatMap();
let shown: Snapshot | undefined;
let hovered: number | undefined;
let jobsListed = JOBS_PER_PAGE;

function showNodes(snapshot: Snapshot, found: Found): string {
  const { nodes, used, down } = snapshot;
  const resource = offer(
    'resource',
    nodes.resources.map(({ name }) => name),
  );
  const label = offer('label', [...nodes.labels.map(({ key }) => key), '']);
  const none = nodes.names.map(() => 0);
  const use = {
    used: used[resource.selectedIndex] ?? none,
    total: nodes.resources[resource.selectedIndex]?.total ?? none,
  };
  const groups = groupsOf(nodes, label.selectedIndex, offer('sort').value === 'use' ? use : undefined);
  const index = nodes.names.indexOf(chosen('node') ?? '');
  const selected = index < 0 ? undefined : index;
  heatMap.show({ groups, ...use, cordoned: nodes.cordoned, down, found: found.nodes, selected });
  byId('canvas').ariaLabel = `The use of ${resource.value} on ${counted(nodes.names.length, 'node')}`;
  byId('node').hidden = selected === undefined;
  fill('node-name', selected === undefined ? [] : nodeTitle(snapshot, selected));
  fill('node-details', selected === undefined ? [] : nodeDetails(snapshot, selected));
  return resource.value;
}

function showJobs({ source, evictions }: Snapshot, found: Found): void {
  const { value: wanted } = offer('show');
  const jobs = found.jobs.filter(({ state }) => wanted === 'all' || state === wanted);
  fill('jobs', jobs.length > 0 ? jobs.slice(0, jobsListed).map(jobRow) : [element('li', 'muted', 'No jobs.')]);
  fill('job-notes', [source.notes?.jobs.join(' ') ?? '']);
  Object.assign(byId('more'), {
    hidden: jobs.length <= jobsListed,
    textContent: `Show more of the other ${formatNumber(jobs.length - jobsListed)}`,
  });
  byId('eviction-card').hidden = evictions.length === 0;
  fill('evictions', evictions.map(evictionRow));
}

function showTooltip(): void {
  tooltip.hidden = hovered === undefined;
  if (hovered !== undefined)
    fill('tooltip', [element('b', '', ...nodeTitle(shown!, hovered)), ...nodeFacts(shown!, hovered)]);
}

/** With `reveal`, the map scrolls to what was found. */
function render(reveal = false): void {
  if (searchBox.value !== (chosen('search') ?? '')) searchBox.value = chosen('search') ?? '';
  if (!shown) return;
  const { source, queues } = shown;
  const found = search(shown, searchBox.value);
  document.title = `tutti: ${source.title}`;
  fill('title', [source.title]);
  fill('matches', [found.summary]);
  fill('totals', totalTiles(shown));
  const resource = showNodes(shown, found);
  const note = source.notes?.queues.join(' ') ?? '';
  byId('queue-card').hidden = queues.length === 0 && !note;
  fill('queue-notes', [note]);
  fill('queues', queueRows(queues, resource));
  showJobs(shown, found);
  showTooltip();
  // The cards above have changed the room that the map has.
  if (reveal && found.nodes) requestAnimationFrame(() => heatMap.reveal(found.nodes!));
}

function change(name: Choice, value: string | undefined): void {
  choose(name, value);
  if (name === 'search' || name === 'show') jobsListed = JOBS_PER_PAGE;
  render(name === 'search');
}

function showSnapshot(snapshot: Snapshot): void {
  if (snapshot.nodes !== shown?.nodes) hovered = undefined;
  const isFirst = !shown;
  shown = snapshot;
  render(isFirst);
}

heatMap.onSelect = (node) => change('node', node === undefined ? undefined : shown!.nodes.names[node]);
heatMap.onHover = (node, { clientX, clientY, pointerType }) => {
  hovered = pointerType === 'touch' ? undefined : node;
  showTooltip();
  const beside = (at: number, size: number, room: number): string =>
    `${Math.max(0, at + TOOLTIP_GAP + size < room ? at + TOOLTIP_GAP : at - TOOLTIP_GAP - size)}px`;
  tooltip.style.left = beside(clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = beside(clientY, tooltip.offsetHeight, innerHeight);
};

for (const name of ['resource', 'label', 'sort', 'show'] as const)
  byId(name).addEventListener('change', () => change(name, byId<HTMLSelectElement>(name).value));
searchBox.addEventListener('input', () => change('search', searchBox.value || undefined));
byId('close').addEventListener('click', () => change('node', undefined));
byId('more').addEventListener('click', () => {
  jobsListed *= 2;
  render();
});
addEventListener('keydown', ({ key }) => key === 'Escape' && change('node', undefined));
addEventListener(
  'click',
  ({ target }) =>
    target instanceof HTMLElement && target.matches('button.name') && change('search', target.textContent),
);
addEventListener('hashchange', () => render(true));

const embedded = JSON.parse(byId('snapshot').textContent) as Snapshot | null;
if (embedded) {
  showSnapshot(embedded);
  showState('simulation');
} else void follow(showSnapshot);
