// Parsers for the values of flags, as Go programs read them.
import { isIP } from 'node:net';
import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../model/duration.js';
import { type FeatureGates, parseMinor } from '../model/features.js';
import { DURATION_WANTED } from './errors.js';

function refuse(wanted: string): never {
  throw new InvalidArgumentError(`It ${wanted}.`);
}

/** Rewrites the spellings that Go's flag parser takes and commander does not. */
export function fromGoStyle(argument: string): string {
  if (/^--version=(true|raw)$/.test(argument)) return '--version';
  return argument
    .replace(/^-v=/, '--v=')
    .replace(/^(-[no])=(?=.)/, '$1')
    .replace(/^--[^=]+/, (name) => name.replaceAll('_', '-'));
}

export function boolean(text: string): boolean {
  if (/^(1|t|true)$/i.test(text)) return true;
  return /^(0|f|false)$/i.test(text) ? false : refuse('must be true or false');
}

export function wholeNumber(max: number): (text: string) => number {
  return (text) =>
    /^\d+$/.test(text) && Number(text) <= max ? Number(text) : refuse(`must be a whole number from 0 to ${max}`);
}

export const number = (text: string): number =>
  text.trim() && Number.isFinite(Number(text)) ? Number(text) : refuse('must be a number');

export const duration = (text: string): number => parseDuration(text) ?? refuse(DURATION_WANTED);

export const address = (text: string): string => (!text || isIP(text) ? text : refuse('must be an IP address'));

/** Comma-separated, and added to by each repeat of the flag. */
export const commaList = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(',').flatMap((item) => item.trim() || []),
];

/** The minor number in `1.35` or `kube=1.35`. The versions of other components are passed over. */
export function emulatedVersion(text: string, earlier?: number): number | undefined {
  const ours = commaList(text)
    .map((item) => item.replace(/^kube=/, ''))
    .findLast((item) => !item.includes('='));
  return ours === undefined ? earlier : (parseMinor(ours) ?? refuse('must be a Kubernetes version, such as 1.35'));
}

/** Reads `Name=true,kube:Other=false`. */
export function featureGates(text: string, earlier: FeatureGates = new Map()): FeatureGates {
  const gates = commaList(text).map((item) => {
    const [, name, value] =
      /^(?:(?:kube)?:)?(.+?)\s*=\s*(.*)$/.exec(item) ?? refuse('must be a list of Name=true or Name=false');
    return [name!, boolean(value!)] as const;
  });
  return new Map([...earlier, ...gates]);
}

/** OpenSSL's names, by the numbers that TLS gives the curves. */
const CURVES = new Map([
  ['23', 'P-256'],
  ['24', 'P-384'],
  ['25', 'P-521'],
  ['29', 'X25519'],
  ['4587', 'SecP256r1MLKEM768'],
  ['4588', 'X25519MLKEM768'],
  ['4589', 'SecP384r1MLKEM1024'],
]);

export const curves = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...commaList(text).map((id) => CURVES.get(id) ?? refuse(`must list curves from ${[...CURVES.keys()].join(', ')}`)),
];
