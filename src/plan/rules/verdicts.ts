// The codes that the kernels write for a node that is turned away, with kube-scheduler's wording for each.

const REASONS = {
  narrowed: "node(s) didn't satisfy plugin(s) [NodeAffinity]",
  cordoned: 'node(s) were unschedulable',
  tainted: 'node(s) had untolerated taint(s)',
  enforced: "node(s) didn't match scheduler-enforced node affinity",
  selector: "node(s) didn't match Pod's node affinity/selector",
  outside: 'node(s) were outside the topology domain',
  ports: "node(s) didn't have free ports for the requested pod ports",
  resources: 'node(s) lacked room',
  spread: "node(s) didn't match pod topology spread constraints",
  spreadLabel: "node(s) didn't match pod topology spread constraints (missing required label)",
  affinity: "node(s) didn't match pod affinity rules",
  antiAffinity: "node(s) didn't match pod anti-affinity rules",
  theirAntiAffinity: "node(s) didn't satisfy existing pods anti-affinity rules",
  extender: 'node(s) were turned away by an extender',
} as const;

export const VERDICT = Object.fromEntries(Object.keys(REASONS).map((name, index) => [name, index + 1])) as Record<
  keyof typeof REASONS,
  number
>;

/** By code. 0, which passes, has none. */
export const VERDICT_TEXT: readonly string[] = ['', ...Object.values(REASONS)];

/** The verdicts that evicting pods could change. */
export const RESOLVABLE: ReadonlySet<number> = new Set([
  VERDICT.ports,
  VERDICT.resources,
  VERDICT.spread,
  VERDICT.antiAffinity,
  VERDICT.theirAntiAffinity,
]);
