import { badge, element, meter, spread } from './dom.js';
import { counted, formatUse } from './format.js';
import { jobTitle } from './job-list.js';
import type { Snapshot } from './snapshot.js';

// One node: in brief for the tooltip, and in full for its panel.
const LABELS_SHOWN = 6;

const fact = (name: string, value: string): HTMLElement =>
  spread(element('span', 'muted', name), element('span', '', value));

export function nodeTitle({ nodes, down }: Snapshot, node: number): (HTMLElement | string)[] {
  return [
    nodes.names[node]!,
    down[node] ? badge('not ready', 'error') : '',
    nodes.cordoned[node] ? badge('cordoned', 'warning') : '',
  ];
}

export function nodeFacts({ nodes, used }: Snapshot, node: number): HTMLElement[] {
  const resources = nodes.resources.flatMap(({ name, total }, index) =>
    total[node] ? fact(name, formatUse(name, used[index]![node]!, total[node])) : [],
  );
  const labels = nodes.labels.flatMap(({ key, values, at }) => (at[node]! < 0 ? [] : fact(key, values[at[node]!]!)));
  return [element('div', 'part', ...resources), element('div', 'part', ...labels.slice(0, LABELS_SHOWN))];
}

export function nodeDetails(snapshot: Snapshot, node: number): HTMLElement[] {
  const { jobs, devices, deviceUse, nodes } = snapshot;
  const here = jobs.filter((job) => job.nodes.includes(nodes.names[node]!)).map(jobTitle);
  const cards = devices.node.flatMap((at, index) => {
    if (at !== node) return [];
    const [percent, holders] = deviceUse[index]!;
    const use = element('span', 'muted', `${devices.type[index]}: ${percent}%, ${counted(holders, 'holder')}`);
    return spread(element('span', '', devices.id[index]!), use, meter(percent / 100));
  });
  return [
    element('div', 'part', ...(here.length > 0 ? here : [element('span', 'muted', 'No job runs here.')])),
    element('div', 'part', ...cards),
    ...nodeFacts(snapshot, node),
  ];
}
