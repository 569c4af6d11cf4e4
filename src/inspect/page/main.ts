// Shows the snapshot that is in the page, or else the ones that the server sends.
import { byId } from './dom.js';
import { counted } from './format.js';
import { HeatMap } from './heat-map.js';
import type { Group } from './layout.js';
import { nodeDetails, queueRows, totalTiles, waitingRows } from './panels.js';
import type { Nodes, Snapshot } from './snapshot.js';

const TOOLTIP_GAP = 14;

const resourceChoice = byId<HTMLSelectElement>('resource');
const labelChoice = byId<HTMLSelectElement>('label');
const search = byId<HTMLInputElement>('search');
const tooltip = byId('tooltip');
const heatMap = new HeatMap();
/** What the user has picked. Any other choice follows the cluster. */
const picked = new Map<HTMLSelectElement, string>();
let shown: Snapshot | undefined;

function offer(select: HTMLSelectElement, values: readonly string[]): void {
  // Replacing the options would close an open list.
  if (values.join('\n') !== Array.from(select.options, ({ value }) => value).join('\n') || select.length === 0)
    select.replaceChildren(...values.map((value) => new Option(value || 'nothing', value)));
  select.selectedIndex = Math.max(0, values.indexOf(picked.get(select) ?? values[0]!));
}

function groupsOf({ names, labels }: Nodes): Group[] {
  const label = labels[labelChoice.selectedIndex];
  const titles = label ? [...label.values, '(no label)'] : ['all nodes'];
  const groups = titles.map((title) => ({ title, nodes: [] as number[] }));
  names.forEach((_, node) => groups.at(label?.at[node] ?? -1)!.nodes.push(node));
  return groups.filter(({ nodes }) => nodes.length > 0);
}

function showChoices({ nodes, used, queues }: Snapshot): void {
  const index = resourceChoice.selectedIndex;
  const none = nodes.names.map(() => 0);
  const wanted = search.value.trim();
  heatMap.show({
    groups: groupsOf(nodes),
    used: used[index] ?? none,
    total: nodes.resources[index]?.total ?? none,
    cordoned: nodes.cordoned,
    isFound: (node) => nodes.names[node]!.includes(wanted),
  });
  byId('canvas').ariaLabel = `The use of ${resourceChoice.value} on ${counted(nodes.names.length, 'node')}`;
  byId('queue-card').hidden = queues.length === 0;
  byId('queue-resource').textContent = resourceChoice.value;
  byId('queues').replaceChildren(...queueRows(queues, resourceChoice.value));
}

function showSnapshot(snapshot: Snapshot): void {
  const { source, nodes, waiting } = snapshot;
  document.title = `tutti: ${source.title}`;
  byId('title').textContent = source.title;
  offer(
    resourceChoice,
    nodes.resources.map(({ name }) => name),
  );
  offer(labelChoice, [...nodes.labels.map(({ key }) => key), '']);
  byId('totals').replaceChildren(...totalTiles(snapshot));
  if (waiting !== shown?.waiting) byId('waiting').replaceChildren(...waitingRows(waiting));
  if (nodes !== shown?.nodes) tooltip.hidden = true;
  showChoices((shown = snapshot));
}

function showState(text: string, tone: string): void {
  Object.assign(byId('state'), { textContent: text, className: `badge ${tone}` });
}

function follow(): void {
  const events = new EventSource('events');
  events.onerror = () => showState('disconnected', 'error');
  events.onmessage = ({ data }: MessageEvent<string>) => {
    const snapshot = { ...shown, ...(JSON.parse(data) as Partial<Snapshot>) } as Snapshot;
    showSnapshot(snapshot);
    if (snapshot.source.current) showState('live', 'good');
    else showState('waiting for the API server', 'warning');
  };
}

heatMap.onHover = (node, { clientX, clientY }) => {
  tooltip.hidden = node === undefined;
  if (node === undefined) return;
  tooltip.replaceChildren(...nodeDetails(shown!, node));
  const beside = (at: number, size: number, room: number): string =>
    `${Math.max(0, at + TOOLTIP_GAP + size < room ? at + TOOLTIP_GAP : at - TOOLTIP_GAP - size)}px`;
  tooltip.style.left = beside(clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = beside(clientY, tooltip.offsetHeight, innerHeight);
};
for (const select of [resourceChoice, labelChoice]) {
  select.addEventListener('change', () => {
    picked.set(select, select.value);
    showChoices(shown!);
  });
}
search.addEventListener('input', () => {
  if (shown) showChoices(shown);
  heatMap.scrollToFound();
});

const embedded = JSON.parse(byId('snapshot').textContent) as Snapshot | null;
if (embedded) {
  showSnapshot(embedded);
  showState('simulation', '');
} else follow();
