export const STYLES = /* css */ `
:root {
  color-scheme: light dark;
  --page: #f4f5f8; --card: #ffffff; --line: #dcdfe7; --text: #1b2030; --muted: #626a7e;
  --accent: #4657d8; --good: #14784a; --warning: #b85c00; --error: #c22b3c; --found: #e0189c;
  --heat-0: #e9ecf3; --heat-1: #c9d6fa; --heat-2: #a3b8f5; --heat-3: #7e96ec; --heat-4: #5c72de; --heat-5: #3a47b4;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1118; --card: #171b26; --line: #2e3446; --text: #e5e8f1; --muted: #969eb4;
    --accent: #8ba3ff; --good: #5fd39a; --warning: #f6a94a; --error: #ff7c88; --found: #ffe14d;
    --heat-0: #242a3a; --heat-1: #2f3c6e; --heat-2: #3c4f9c; --heat-3: #4e66c6; --heat-4: #6a86e8; --heat-5: #9db4ff;
  }
}
* { box-sizing: border-box; margin: 0; min-width: 0; }
[hidden] { display: none !important; }
body {
  display: flex; flex-direction: column; gap: 12px; height: 100vh; min-height: 600px; padding: 14px 20px 20px;
  background: var(--page); color: var(--text);
  font: 13px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
b, p, span { unicode-bidi: isolate; overflow-wrap: anywhere; }
b { font-weight: 600; }
h1 { color: var(--accent); font-size: 22px; letter-spacing: -0.03em; }
h2 { font-size: 14px; font-weight: 600; }
header { display: flex; flex-wrap: wrap; align-items: center; gap: 6px 14px; }
header > :first-child:not(h1), #title { margin-right: auto; }
main { display: grid; flex: 1; grid-template: minmax(0, 1fr) / minmax(0, 1fr) minmax(340px, 36%); gap: 12px; min-height: 0; }
.column { display: flex; flex-direction: column; gap: 12px; }
ul { flex: 1; margin-right: -10px; padding: 0 10px 0 0; overflow-y: auto; list-style: none; }
select, input, button {
  max-width: 240px; height: 28px; padding: 0 6px; border: 1px solid var(--line); border-radius: 6px;
  background: var(--card); color: var(--text); font: inherit;
}
input { width: 240px; }
button { cursor: pointer; }
button.name { max-width: none; height: auto; padding: 0; border: 0; background: none; font-weight: 600; text-align: left; overflow-wrap: anywhere; unicode-bidi: isolate; }
button.name:hover { text-decoration: underline; }
p:empty { display: none; }
select { margin-left: 4px; }

.card { padding: 12px 16px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
section.card { display: flex; flex-direction: column; gap: 8px; min-height: 0; }
.muted { color: var(--muted); }
.spread { display: flex; align-items: baseline; justify-content: space-between; gap: 14px; }
.badge {
  flex: none; margin-left: 6px; padding: 1px 8px; border-radius: 10px; font-size: 11px; font-weight: 600;
  background: color-mix(in srgb, currentColor 12%, transparent); color: var(--accent);
}
.good { color: var(--good); }
.warning { color: var(--warning); }
.error { color: var(--error); }

#totals { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; }
.tile h2 { color: var(--muted); font-size: 12px; font-weight: 500; }
.tile b { margin-right: 8px; font-size: 24px; letter-spacing: -0.02em; }
.meter { position: relative; display: block; height: 6px; margin-top: 4px; border-radius: 3px; background: var(--heat-0); }
.meter > * { position: absolute; height: 100%; }
.fill { border-radius: 3px; background: var(--heat-4); }
.borrowed { border-radius: 0 3px 3px 0; background: var(--warning); }
.share { background: var(--text); }
.cap { background: var(--error); }
.meter .share, .meter .cap { top: -3px; width: 2px; height: 12px; margin-left: -1px; }

#map { flex: 1; overflow: hidden auto; scrollbar-gutter: stable; }
#canvas { position: sticky; top: 0; display: block; }
#tooltip { position: fixed; width: max-content; max-width: min(440px, 100vw); box-shadow: 0 6px 24px #0003; pointer-events: none; }
.part:not(:empty) { margin-top: 6px; padding-top: 6px; border-top: 1px solid var(--line); }
.legend { display: flex; flex-wrap: wrap; align-items: center; gap: 4px; color: var(--muted); font-size: 11px; }
.legend i { width: 11px; height: 11px; }
.legend .apart { margin-left: 10px; }
.legend .share, .legend .cap { width: 2px; }
.legend .borrowed { height: 6px; border-radius: 3px; }
.legend .ramp {
  width: 72px;
  background: linear-gradient(to right, var(--heat-0) 12px, var(--heat-1) 0 24px, var(--heat-2) 0 36px,
    var(--heat-3) 0 48px, var(--heat-4) 0 60px, var(--heat-5) 0);
}
.legend .found { border: 2px solid var(--found); }
.legend .lacking { border: 1px solid var(--line); }
.legend .cordoned { width: 7px; height: 7px; border-radius: 50%; background: var(--warning); }

#map-card, #job-card { flex: 1; }
#queue-card { flex: none; max-height: 40%; }
#queues { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(340px, 100%), 1fr)); gap: 0 24px; }
#queues li { padding: 3px 2px 7px; }
#queues .spread { flex-wrap: wrap; gap: 0 14px; }
#node { flex: none; max-height: 50%; }
#node-details, #job-list { overflow-y: auto; }
#node-details .meter { flex: 0 0 60px; }
#node-name { overflow-wrap: anywhere; }
#jobs { margin: 0; overflow: visible; }
#jobs li, #evictions li { padding: 7px 0; border-top: 1px solid var(--line); }
#jobs p { max-height: 12em; margin-top: 2px; overflow-y: auto; }
#eviction-card { flex: none; max-height: 22%; }

@media (max-width: 900px) {
  body { height: auto; padding: 12px; }
  main { display: flex; flex-direction: column; }
  #map { flex: none; height: 320px; }
  #queue-card { max-height: 400px; }
  #job-list { max-height: 70vh; }
  #node { position: fixed; inset: auto 0 0; z-index: 1; max-height: 45vh; box-shadow: 0 -6px 24px #0003; }
}
`;
