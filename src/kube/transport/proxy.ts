// HTTPS_PROXY, HTTP_PROXY and NO_PROXY, as client-go reads them. The libraries for Node know no address ranges.
import net from 'node:net';

const variable = (name: string): string => process.env[name] || process.env[name.toLowerCase()] || '';
const ALWAYS_DIRECT = ['localhost', '127.0.0.0/8', '::1'];

export function proxyFromEnvironment(url: URL): string | undefined {
  const secure = url.protocol === 'https:';
  const proxy = variable(secure ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  const [host, port] = [url.hostname.replace(/^\[|\]$/g, ''), url.port || (secure ? '443' : '80')];
  const exempt = [...ALWAYS_DIRECT, ...variable('NO_PROXY').toLowerCase().split(',')];
  if (!proxy || exempt.some((entry) => covers(entry.trim(), host, port))) return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, onlyPort = port] = (!net.isIP(entry) && /^\[?(.+?)\]?:(\d+)$/.exec(entry)) || [];
  if (name === '' || onlyPort !== port) return false;
  const [address = '', bits] = name.split('/');
  const version = net.isIP(address);
  if (!version) return host === name || host.endsWith(name.replace(/^\*?\.?/, '.'));
  const [family, most] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (net.isIP(host) !== version || !(Number(bits ?? most) <= most)) return false;
  const range = new net.BlockList();
  range.addSubnet(address, Number(bits ?? most), family);
  return range.check(host, family);
}
