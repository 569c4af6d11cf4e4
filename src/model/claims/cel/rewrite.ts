// Rewrites a selector into the CEL that the library runs as Kubernetes does, with every costly step metered.
import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { CONVERSIONS } from './conversions.js';
import { REPLACED_METHODS } from './strings.js';

const LOOPS = new Set(['all', 'exists', 'exists_one', 'map', 'filter']);
/** The macros that take an index or key and a value, and the loop that runs each. */
const PAIR_LOOPS = new Map([
  ['all', 'all'],
  ['exists', 'exists'],
  ['exists_one', 'exists_one'],
  ['existsOne', 'exists_one'],
  ['transformList', 'map'],
]);
const ON_OPTIONALS = new Set(['or', 'orValue', 'hasValue', 'value']);
const NAMESPACES = new Set(['cel', 'optional', 'sets']);

export interface Rewritten {
  readonly source: string;
  /** True if it reads nothing of a device but its driver, as most classes do. */
  readonly driverOnly: boolean;
}

function checkName(name: string): void {
  if (name.startsWith('_')) throw new Error(`tutti does not implement ${name}()`);
}

export function rewrite(environment: Environment, expression: string): Rewritten {
  // For a syntax error in the writer's own terms.
  environment.parse(expression);
  // CEL gives all relations one precedence, but the library binds == and != less tightly. So they are parsed as <=,
  // and literals and relations are read from the expression itself.
  const root = environment.parse(expression.replace(/[=!]=/g, '<=')).ast;
  let driverOnly = true;
  let printed = 0;

  const metered = (node: ASTNode): string => (node.op === 'value' ? print(node) : `_spend(${print(node)}, 1)`);
  const all = (nodes: readonly ASTNode[], each = print): string => nodes.map((node) => each(node)).join(', ');

  function literal({ args: value, start, end }: ASTNode): string {
    const written = expression.slice(start, end);
    if (value instanceof Uint8Array && /\P{ASCII}/u.test(written))
      throw new Error('tutti does not implement bytes literals with characters outside ASCII');
    return `(${written})`;
  }

  function relation(left: ASTNode, right: ASTNode): string {
    const op = expression.slice(left.end, right.start).replace(/\/\/.*|[\s()]/g, '');
    const operands = all([left, right], metered);
    if (op === 'in') return `_in(${operands})`;
    if (op === '==') return `_equal(${operands})`;
    return op === '!=' ? `_unequal(${operands})` : `(_order(${operands}) ${op} 0)`;
  }

  /** Each turn costs as much as the body is long. */
  function loop(range: string, name: string, printBody: () => string): string {
    const before = printed;
    const body = printBody();
    return `_spend(${range}, ${printed - before}).${name}(${body})`;
  }

  function pairBody(args: readonly ASTNode[]): string {
    const [key, value, ...steps] = args.map((node) => print(node));
    const bound = steps.map((step) => `cel.bind(${value}, ${key}[1], cel.bind(${key}, ${key}[0], ${step}))`);
    return [key, ...bound].join(', ');
  }

  function method(name: string, receiver: ASTNode, args: readonly ASTNode[]): string {
    checkName(name);
    if (receiver.op === 'id' && NAMESPACES.has(receiver.args)) {
      return receiver.args === 'sets'
        ? `_sets_${name}(${all(args, metered)})`
        : `${receiver.args}.${name}(${all(args)})`;
    }
    if (ON_OPTIONALS.has(name)) return `${print(receiver)}.${name}(${all(args)})`;
    if (name === 'matches') return `_matches(${all([receiver, ...args], metered)})`;
    const pairLoop = args.length > 2 && PAIR_LOOPS.get(name);
    if (pairLoop) return loop(`_pairs(${metered(receiver)})`, pairLoop, () => pairBody(args));
    if (LOOPS.has(name)) return loop(`_keys(${print(receiver)})`, name, () => all(args));
    return `${metered(receiver)}.${REPLACED_METHODS.has(name) ? '_' : ''}${name}(${all(args, metered)})`;
  }

  function call(name: string, args: readonly ASTNode[]): string {
    checkName(name);
    const [first] = args;
    // The library's own has() takes nothing but a chain of field names.
    if (name === 'has' && first?.op === '.') return `_has(${print(first.args[0])}, "${first.args[1]}")`;
    if (CONVERSIONS.has(name)) return `${name}(_convertible(${all(args, metered)}, "${name}"))`;
    return `${name === 'matches' ? '_matches' : name}(${all(args, metered)})`;
  }

  function print(node: ASTNode): string {
    printed++;
    switch (node.op) {
      case 'value':
        return literal(node);
      case 'id':
        if (node.args === 'device') driverOnly = false;
        return node.args;
      case '.':
      case '.?': {
        const [of, field] = node.args;
        const isDriver = of.op === 'id' && of.args === 'device' && field === 'driver';
        return `${isDriver ? 'device' : print(of)}${node.op}${field}`;
      }
      case '[]':
      case '[?]':
        return `${print(node.args[0])}${node.op.slice(0, -1)}_key(${print(node.args[1])})]`;
      case 'call':
        return call(...node.args);
      case 'rcall':
        return method(...node.args);
      case 'list':
        return `[${all(node.args)}]`;
      case 'map':
        return `_map([${all(node.args.flat())}])`;
      case '?:':
        return `(${print(node.args[0])} ? ${print(node.args[1])} : ${print(node.args[2])})`;
      case 'in':
      case '<':
      case '<=':
      case '>':
      case '>=':
        return relation(...node.args);
      case '!_':
        return `(!${print(node.args)})`;
      case '-_':
        return `_inRange(-${print(node.args)})`;
      case '/':
        return `_inRange(${print(node.args[0])} / ${print(node.args[1])})`;
      default: {
        // The work of + grows with the size of its operands.
        const operand = node.op === '+' ? metered : print;
        return `(${operand(node.args[0])} ${node.op} ${operand(node.args[1])})`;
      }
    }
  }

  return { source: print(root), driverOnly };
}
