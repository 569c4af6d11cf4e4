// The layers of src/. docs/architecture.md says what each is for.
const folders = (...names) => `^src/(${names.join('|')})[/.]`;

/** Code in `name` may import itself and the folders listed, and nothing else of src/. */
const layer = (name, ...allowed) => ({
  name: `${name}-imports`,
  severity: 'error',
  from: { path: folders(name) },
  to: { path: '^src/', pathNot: folders(name, 'util', ...allowed) },
});

const STATE = ['runtime', 'model', 'engine', 'cache'];

export default {
  forbidden: [
    layer('util'),
    layer('runtime'),
    layer('model'),
    layer('engine', 'runtime', 'model'),
    layer('kube', 'runtime', 'model'),
    layer('report', 'runtime', 'model', 'kube/api'),
    layer('cache', ...STATE, 'kube/api'),
    layer('plan', ...STATE),
    layer('queue', ...STATE),
    layer('cycle', ...STATE, 'plan', 'queue'),
    layer('forecast', ...STATE, 'plan'),
    layer('apply', ...STATE, 'plan', 'queue', 'cycle', 'forecast', 'report', 'kube'),
    layer('inspect', ...STATE, 'plan', 'queue', 'cycle', 'forecast', 'report', 'kube', 'scheduler'),
    layer('sim', 'runtime', 'model', 'kube'),
    layer('migrate', 'model', 'sim', 'inspect/view/resources'),
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
  },
};
