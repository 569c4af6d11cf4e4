import yaml from 'js-yaml';
import { readOnce, requireKinds } from '../../kube/read-once.js';
import { type Migration, planMigration } from '../../migrate/migration.js';
import { SURVEYED_KINDS } from '../../migrate/objects.js';
import type { ApiObject } from '../../model/kinds.js';
import { Sharing, slim } from '../../sim/input/slim.js';
import type { MigrateFlags } from '../migrate.js';
import { connectAsUser } from '../open-viewer.js';
import { readObjects } from '../simulate/input.js';
import { counted, print, printable, progressLine, warn } from '../terminal.js';

const BLOCKED = 3;

/** Gives the exit code. */
export async function runMigrate(inputs: readonly string[], flags: MigrateFlags): Promise<number> {
  const notes: string[] = [];
  const progress = progressLine();
  const objects = await (inputs.length > 0 ? readObjects(inputs, notes, progress) : readCluster(flags, notes)).finally(
    progress.clear,
  );
  const planned = planMigration(objects, flags.from, inputs.length === 0);
  const migration = { ...planned, notes: [...planned.notes, ...notes] };
  await print(flags.output === 'json' ? [JSON.stringify(migration, null, 2)] : valuesLines(migration));
  // Standard output has usually gone to a file.
  if (!process.stdout.isTTY) warn([...migration.notes, ...(migration.blocked ? [verdictOf(migration)] : [])]);
  return migration.blocked ? BLOCKED : 0;
}

async function readCluster(flags: MigrateFlags, notes: string[]): Promise<ApiObject[]> {
  const connection = await connectAsUser(flags);
  try {
    const sharing = new Sharing();
    const reading = await readOnce(connection.api, SURVEYED_KINDS, (object) => sharing.copy(slim(object)));
    // What cannot be read could block the move.
    requireKinds(reading, ...SURVEYED_KINDS);
    const configMaps = await connection.api.list('configMap', flags.volcanoNamespace);
    if (!configMaps.ok)
      notes.push(`The ConfigMaps of ${flags.volcanoNamespace} could not be read: ${configMaps.message}`);
    return [...reading.objects, ...(configMaps.ok ? configMaps.value : [])];
  } finally {
    connection.close();
  }
}

function verdictOf({ findings }: Migration): string {
  const blocking = findings.filter(({ blocks }) => blocks).length;
  return blocking > 0 ? `The move is blocked by ${counted(blocking, 'thing')}.` : 'Nothing blocks the move.';
}

/** A values file, with the rest as comments. */
function valuesLines(migration: Migration): string[] {
  const { from, values, findings, notes } = migration;
  const section = (title: string, blocking: boolean): string[] => {
    const lines = findings
      .filter(({ blocks }) => blocks === blocking)
      .flatMap(({ subject, difference, objects, examples }) => [
        `  ${subject} (${counted(objects, 'object')}${examples.length > 0 ? `, such as ${examples[0]}` : ''})`,
        `    ${difference}`,
      ]);
    return lines.length > 0 ? [title, ...lines, ''] : [];
  };
  const comments = [...section('Blocks the move', true), ...section('Differs', false), ...notes, verdictOf(migration)];
  return [
    `# Values for tutti's chart, in place of ${from}.`,
    yaml.dump(values),
    ...comments.map((line) => `# ${printable(line)}`.trimEnd()),
  ];
}
