import { styleText } from 'node:util';
import type { Explanation, Fit, Place, Remedy, State, Timing } from '../../inspect/explain/explanation.js';
import { borrowerLine, deviceTable } from '../tables.js';
import { counted, printable } from '../terminal.js';

const HEADLINES: Record<State, string> = {
  waiting: 'is waiting',
  fits: 'can start now',
  short: 'is running short',
  gated: 'is gated',
  'other-scheduler': 'waits for another scheduler',
  empty: 'has no pods',
  bound: 'has been scheduled',
  terminating: 'is terminating',
  finished: 'has finished',
};

export function explanationLines(answer: Explanation, coloured: boolean): string[] {
  const { kind, namespace, name, state, reason, message, reported, line, fit, remedy, forecast, notes } = answer;
  const { smallerSize, borrowers, devices } = answer;
  const section = (colour: 'green' | 'yellow' | 'cyan', [title, ...lines]: readonly string[]): string[] => [
    coloured ? styleText(['bold', colour], printable(title!), { validateStream: false }) : printable(title!),
    ...lines.map((text) => `  ${printable(text)}`),
    '',
  ];
  const headline = `${kind} ${namespace}/${name} ${HEADLINES[state]}${reason ? `: ${reason}` : ''}`;
  const saysMore = reported && !message.endsWith(reported.message);
  return [
    section(['fits', 'bound', 'finished'].includes(state) ? 'green' : 'yellow', [headline, message]),
    line ? section('cyan', placeLines(line)) : [],
    forecast ? section('cyan', timingLines(forecast)) : [],
    fit ? section('cyan', fitLines(fit)) : [],
    borrowers.length > 0 ? section('cyan', ["Its queue's share is held by", ...borrowers.map(borrowerLine)]) : [],
    remedy ? section('green', remedyLines(remedy, line!.position > 1, fit ? 'start' : 'be admitted')) : [],
    smallerSize ? section('green', [smallerLine(smallerSize, remedy !== null)]) : [],
    devices.length > 0 ? section('cyan', ['Devices', ...deviceTable(devices)]) : [],
    saysMore ? section('cyan', [`The scheduler last said: ${reported.reason}`, reported.message]) : [],
    notes.length > 0 ? section('cyan', ['Notes', ...notes]) : [],
  ]
    .flat()
    .slice(0, -1);
}

const standing = ({ queue, priority }: Pick<Place, 'queue' | 'priority'>): string =>
  `${queue === null ? '' : `queue ${queue}, `}priority ${priority}`;

function placeLines(place: Place): string[] {
  const { position, length, ahead } = place;
  const unnamed = position - 1 - ahead.length;
  return [
    `Number ${position} of ${length} in line (${standing(place)})${position > 1 ? ', behind' : ''}`,
    ...ahead.map((rival) => {
      const size = rival.kind === 'gang' ? `${counted(rival.pods, 'pod')}, ` : '';
      return `${rival.kind} ${rival.name} (${size}${standing(rival)})${rival.starts ? ', which can start now' : ''}`;
    }),
    ...(unnamed > 0 ? [`and ${unnamed} more`] : []),
  ];
}

function timingLines({ expectedStart, latestStart, whyNone, waitsFor, waitsForCount }: Timing): string[] {
  const more = waitsForCount > waitsFor.length ? ` and ${waitsForCount - waitsFor.length} more` : '';
  return [
    whyNone
      ? `There is no forecast: ${whyNone}`
      : `Expected to start at ${expectedStart}, and by ${latestStart} at the latest`,
    ...(waitsFor.length > 0 ? [`It waits for the end of ${waitsFor.join(', ')}${more}`] : []),
  ];
}

function fitLines({ members, fitting, within, misfit, nodes, turnedAway }: Fit): string[] {
  const alone = fitting > 0 ? 'A node has room for it' : 'No node takes it';
  const title = `${members === 1 ? alone : `Room for ${fitting} of ${members} members`}${within ? ` ${within}` : ''}`;
  if (misfit === null) return [title];
  const width = String(nodes).length;
  return [
    title,
    `Of ${counted(nodes, 'node')}, ${misfit} is turned away by`,
    ...turnedAway.map(({ rule, nodes }) => `  ${String(nodes).padStart(width)}  ${rule}`),
  ];
}

function remedyLines({ nodes, quota }: Remedy, isBehind: boolean, outcome: string): string[] {
  const parts = quota.map(
    ({ object, limit, resource, more, to }) => `${more} more ${resource} in the ${limit} of ${object}, making ${to}`,
  );
  if (nodes) {
    const amounts = Object.entries(nodes.allocatable).filter(([name]) => /^(cpu|memory)$|\//.test(name));
    const size = amounts.map(([name, amount]) => `${amount} ${name}`).join(', ');
    parts.unshift(`${counted(nodes.count, 'more node')} like ${nodes.like} (${size}), with the same labels`);
  }
  const title = isBehind
    ? `After those ahead have taken what they can, it would ${outcome} with`
    : `It would ${outcome} with`;
  return [title, ...parts.map((part, index) => (index > 0 ? `and ${part}` : part))];
}

function smallerLine({ members, gpus }: NonNullable<Explanation['smallerSize']>, isOtherwise: boolean): string {
  const size = `${counted(members, 'member')}${gpus > 0 ? ` (${counted(gpus, 'GPU')})` : ''}`;
  return `${isOtherwise ? 'Or it' : 'It'} would start now with ${size}`;
}
