// Parsers for the values of flags, as Go programs read them.
import { isIP } from 'node:net';
import { InvalidArgumentError } from 'commander';
import { parseDuration } from '../model/duration.js';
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
