import { byId } from './dom.js';
import { formatTime } from './format.js';
import type { Snapshot } from './snapshot.js';

// Keeps asking the server for what has changed.
const POLL_MS = 1000;
const PATIENCE_MS = 5000;

export function showState(text: string, tone = ''): void {
  const state = byId('state');
  if (state.textContent !== text) Object.assign(state, { textContent: text, className: `badge ${tone}` });
}

export async function follow(show: (snapshot: Snapshot) => void): Promise<never> {
  let snapshot: Snapshot | undefined;
  let known: readonly string[] = [];
  let heardAt = Date.now();
  const complain = (what: string): void =>
    showState(snapshot ? `stale: ${what} since ${formatTime(heardAt)}` : what, 'error');
  for (;;) {
    // The request is left open, since a server that is only slow will still answer it.
    const patience = setTimeout(() => complain('no answer'), PATIENCE_MS);
    const reply = await fetch(`snapshot?${known.join()}`)
      .then((response) => response.json() as Promise<{ known: string[]; news: Partial<Snapshot> }>)
      .catch(() => complain('disconnected'));
    clearTimeout(patience);
    if (reply) {
      [known, heardAt] = [reply.known, Date.now()];
      if (Object.keys(reply.news).length > 0) show((snapshot = { ...snapshot, ...reply.news } as Snapshot));
      if (snapshot?.source.current) showState('live', 'good');
      else showState('stale: waiting for the API server', 'warning');
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}
