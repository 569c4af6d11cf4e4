// A replay as a web page that stands alone. It has no script.
import { formatDuration } from '../../model/duration.js';
import type { ReplayReport } from '../../sim/trace/report.js';
import { summaryOf, tableOf } from './text.js';

const [WIDTH, HEIGHT, LEFT, TOP] = [840, 160, 60, 10];
const STYLE = `:root { color-scheme: light dark; font: 14px system-ui, sans-serif }
body { max-width: 920px; margin: 2em auto; padding: 0 1em } div { overflow-x: auto }
td, th { padding: 0.2em 0.6em; text-align: right } td:first-child, th:first-child { text-align: left }
text { fill: currentColor; font-size: 12px } line { stroke: #8886 } .used { fill: #2f7ed8 } .waiting { fill: #e08a1e }`;

const escaped = (text: string): string => text.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

function chartOf({ timeline }: ReplayReport, series: 'used' | 'waiting', title: string, least: number): string {
  const top = Math.ceil(Math.max(least, ...timeline.map((step) => step[series])));
  const x = (step: number): string => (LEFT + (WIDTH * step) / timeline.length).toFixed(1);
  const y = (amount: number): string => (TOP + HEIGHT * (1 - amount / top)).toFixed(1);
  const outline = timeline.map((step, at) => `V${y(step[series])}H${x(at + 1)}`).join('');
  const levels = [0, top / 2, top].map(
    (amount) =>
      `<line x1="${LEFT}" x2="${LEFT + WIDTH}" y1="${y(amount)}" y2="${y(amount)}"/><text x="${LEFT - 6}" y="${y(amount)}" dy="4" text-anchor="end">${amount}</text>`,
  );
  const times = [0, 1, 2, 3, 4, 5].map((sixth) => {
    const at = (sixth * timeline.length) / 6;
    return `<text x="${x(at)}" y="${TOP + HEIGHT + 16}">${formatDuration(1000 * (timeline[at]!.at - timeline[0]!.at))}</text>`;
  });
  return `<h2>${title}</h2><svg viewBox="0 0 ${LEFT + WIDTH} ${TOP + HEIGHT + 24}" role="img" aria-label="${title} over time">
<path class="${series}" d="M${LEFT} ${y(0)}${outline}V${y(0)}Z"/>${levels.join('')}${times.join('')}</svg>`;
}

export function replayPage(report: ReplayReport): string {
  const rows = tableOf(report).map((row, at) => {
    const tag = at === 0 ? 'th' : 'td';
    return `<tr>${row.map((cell) => `<${tag}>${escaped(cell)}</${tag}>`).join('')}</tr>`;
  });
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tutti replay</title>
<style>${STYLE}</style>
<h1>tutti replay</h1>
${[summaryOf(report), ...report.notes].map((text) => `<p>${escaped(text)}</p>`).join('\n')}
${chartOf(report, 'used', 'GPUs in use', report.gpus)}
${chartOf(report, 'waiting', 'GPUs waited for', 1)}
<div><table>${rows.join('\n')}</table></div>
</html>
`;
}
