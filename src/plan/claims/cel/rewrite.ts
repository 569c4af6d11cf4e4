// Rewrites a selector into the CEL that the library runs as Kubernetes does, with every costly step metered.
import type { ASTNode } from '@marcbachmann/cel-js';

const LOOPS = new Set(['all', 'exists', 'exists_one', 'map', 'filter']);
const ON_OPTIONALS = new Set(['or', 'orValue', 'hasValue', 'value']);
const NAMESPACES = new Set(['cel', 'optional', 'sets']);
/** Their work grows with the size of their operands. */
const SIZED = new Set(['+', '==', '!=', '<', '<=', '>', '>=']);

export interface Rewritten {
  readonly source: string;
  /** True if it reads nothing of a device but its driver, as most classes do. */
  readonly driverOnly: boolean;
}

export function rewrite(root: ASTNode): Rewritten {
  let driverOnly = true;
  let printed = 0;

  const metered = (node: ASTNode): string => (node.op === 'value' ? print(node) : `_spend(${print(node)}, 1)`);
  const all = (nodes: readonly ASTNode[], each = print): string => nodes.map((node) => each(node)).join(', ');

  function method(name: string, receiver: ASTNode, args: readonly ASTNode[]): string {
    if (receiver.op === 'id' && NAMESPACES.has(receiver.args)) {
      return receiver.args === 'sets'
        ? `_sets_${name}(${all(args, metered)})`
        : `${receiver.args}.${name}(${all(args)})`;
    }
    if (ON_OPTIONALS.has(name)) return `${print(receiver)}.${name}(${all(args)})`;
    if (name === 'matches') return `_matches(${all([receiver, ...args], metered)})`;
    if (!LOOPS.has(name)) return `${metered(receiver)}.${name}(${all(args, metered)})`;
    const before = printed;
    const body = all(args);
    const weight = printed - before;
    return `_spend(${print(receiver)}, ${weight}).${name}(${body})`;
  }

  function call(name: string, args: readonly ASTNode[]): string {
    const [first] = args;
    // The library's own has() takes nothing but a chain of field names.
    if (name === 'has' && first?.op === '.') return `_has(${print(first.args[0])}, "${first.args[1]}")`;
    return `${name === 'matches' ? '_matches' : name}(${all(args, metered)})`;
  }

  function print(node: ASTNode): string {
    printed++;
    switch (node.op) {
      case 'value':
        return `(${node.input.slice(node.start, node.end)})`;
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
        return `${print(node.args[0])}${node.op.slice(0, -1)}${print(node.args[1])}]`;
      case 'call':
        return call(...node.args);
      case 'rcall':
        return method(...node.args);
      case 'list':
        return `[${all(node.args)}]`;
      case 'map':
        return `{${node.args.map(([key, value]) => `${print(key)}: ${print(value)}`).join(', ')}}`;
      case '?:':
        return `(${print(node.args[0])} ? ${print(node.args[1])} : ${print(node.args[2])})`;
      case 'in':
        return `(${metered(node.args[0])} in _keys(${metered(node.args[1])}))`;
      case '!_':
      case '-_':
        return `(${node.op[0]}${print(node.args)})`;
      default: {
        const operand = SIZED.has(node.op) ? metered : print;
        return `(${operand(node.args[0])} ${node.op} ${operand(node.args[1])})`;
      }
    }
  }

  return { source: print(root), driverOnly };
}
