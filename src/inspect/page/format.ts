const NUMBER = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];

export const formatNumber = (value: number): string => NUMBER.format(value);

export const counted = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatAmount(resource: string, amount: number): string {
  if (amount < 1 || !/^(memory$|hugepages-)|storage$/.test(resource)) return formatNumber(amount);
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(amount) / 10));
  return `${formatNumber(Math.round((10 * amount) / 1024 ** power) / 10)} ${BYTE_UNITS[power]}`;
}

export const formatUse = (resource: string, used: number, total: number): string =>
  `${formatAmount(resource, used)} of ${formatAmount(resource, total)}`;

/** Rounded down, so that 100% means full. */
export const formatPercent = (used: number, total: number): string =>
  total > 0 ? `${Math.floor((100 * used) / total)}%` : '';

/** The time of day, with the date unless it is today's. */
export function formatTime(time: number): string {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString('en-GB', { timeStyle: 'short', dateStyle: today ? undefined : 'medium' });
}

export const sumOf = (column: readonly number[]): number => column.reduce((total, amount) => total + amount, 0);
