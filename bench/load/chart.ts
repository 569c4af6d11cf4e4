// The report as an SVG picture. Entrants' names hold no character that needs escaping.
import { figure } from '../output.js';
import { type Moment, type Outcome, RANKS } from './report.js';

type Point = readonly [x: number, y: number];

interface Panel {
  readonly title: string;
  /** One for each entrant. */
  readonly series: readonly (readonly Point[])[];
  /** Names the groups of a bar chart. Without them, x is in seconds. */
  readonly groups?: readonly string[];
}

const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9'];
const [WIDTH, HEIGHT] = [370, 180];
const MAX_POINTS = 400;

const colourOf = (entrant: number): string => COLOURS[entrant % COLOURS.length]!;
const round = (value: number): string => value.toFixed(1);

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${round(x)}" y="${round(y)}" ${attributes}>${content}</text>`;
}

/** Round numbers from 0 to just past the largest value. */
function ticksTo(values: readonly number[]): number[] {
  const most = values.reduce((a, b) => Math.max(a, b), 0) || 1;
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power * 5 >= most)!;
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

function lines({ series }: Panel, yOf: (value: number) => number): string[] {
  const ticks = ticksTo(series.flat().map(([seconds]) => seconds));
  const xOf = (seconds: number): number => (WIDTH * seconds) / ticks.at(-1)!;
  return [
    ...ticks.map((tick) => text(xOf(tick), HEIGHT + 18, `${figure(tick)} s`, 'text-anchor="middle"')),
    ...series.map((points, entrant) => {
      const stride = Math.ceil(points.length / MAX_POINTS);
      const drawn = points.filter((_, index) => (points.length - 1 - index) % stride === 0);
      const path = drawn.map(([x, y]) => `${round(xOf(x))},${round(yOf(y))}`).join(' ');
      return `<polyline points="${path}" fill="none" stroke="${colourOf(entrant)}" stroke-width="2"/>`;
    }),
  ];
}

function bars({ series, groups = [] }: Panel, yOf: (value: number) => number): string[] {
  const slot = WIDTH / groups.length;
  const width = (0.8 * slot) / series.length;
  return [
    ...groups.map((name, group) => text((group + 0.5) * slot, HEIGHT + 18, name, 'text-anchor="middle"')),
    ...series.flatMap((points, entrant) =>
      points.flatMap(([group, value]) => {
        const [x, y] = [(group + 0.1) * slot + entrant * width, yOf(value)];
        const size = `width="${round(width - 2)}" height="${round(HEIGHT - y)}"`;
        return [
          `<rect x="${round(x)}" y="${round(y)}" ${size} fill="${colourOf(entrant)}"/>`,
          text(x + width / 2 - 1, y - 3, figure(value), 'text-anchor="middle" font-size="9"'),
        ];
      }),
    ),
  ];
}

function draw(panel: Panel, index: number): string[] {
  const ticks = ticksTo(panel.series.flat().map(([, value]) => value));
  const yOf = (value: number): number => HEIGHT * (1 - value / ticks.at(-1)!);
  return [
    `<g transform="translate(${75 + 460 * (index % 2)} ${125 + 255 * Math.floor(index / 2)})">`,
    text(0, -18, panel.title, 'font-size="14" font-weight="bold"'),
    ...ticks.flatMap((tick) => [
      `<path d="M0 ${round(yOf(tick))}h${WIDTH}" stroke="${tick === 0 ? '#888' : '#e4e4e4'}"/>`,
      text(-8, yOf(tick) + 4, figure(tick), 'text-anchor="end"'),
    ]),
    ...(panel.groups ? bars : lines)(panel, yOf),
    '</g>',
  ];
}

export function chartOf(title: string, subtitle: string, outcomes: readonly Outcome[]): string {
  const overTime = (field: keyof Moment): Point[][] =>
    outcomes.map(({ timeline }) =>
      timeline.flatMap((moment): Point[] => (moment[field] === undefined ? [] : [[moment.seconds, moment[field]]])),
    );
  const ofGangs = outcomes.some(({ gangWaitMs }) => gangWaitMs);
  const waits = outcomes.map(({ gangWaitMs, podWaitMs }) => (ofGangs ? gangWaitMs : podWaitMs));
  const panels: Panel[] = [
    { title: 'Pods bound', series: overTime('bound') },
    {
      title: `Wait for a ${ofGangs ? 'whole gang' : 'pod'} to be bound, ms`,
      groups: RANKS,
      series: waits.map((wait) => (wait ? RANKS.map((rank, group) => [group, wait[rank]]) : [])),
    },
    { title: 'CPU used, seconds', series: overTime('cpuSeconds') },
    { title: 'Resident memory, MiB', series: overTime('rssMiB') },
  ];
  const legend = outcomes.map(
    ({ name }, entrant) => `<tspan fill="${colourOf(entrant)}" dx="${entrant && 20}">■ ${name}</tspan>`,
  );
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 940 600" font-family="sans-serif" font-size="12" fill="#222">',
    '<rect width="940" height="600" fill="#fff"/>',
    text(24, 32, title, 'font-size="18" font-weight="bold"'),
    text(24, 52, subtitle.replace(/[&<>]/g, ' '), 'fill="#666"'),
    text(24, 76, legend.join(''), 'font-size="14"'),
    ...panels.flatMap(draw),
    '</svg>\n',
  ].join('\n');
}
