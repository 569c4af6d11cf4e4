import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';
import { getCiphers } from 'node:tls';
import type { Api } from '../kube/api.js';

/** In PEM. `ca` is the authority for client certificates. */
export interface Credentials {
  readonly cert: string;
  readonly key: string;
  readonly ca?: string | undefined;
}

const HOUR_MS = 3_600_000;
const TAG = { integer: 2, bits: 3, octets: 4, oid: 6, utf8: 12, time: 23, sequence: 0x30, set: 0x31 };
const OID = { ecdsaWithSha256: '2a8648ce3d040302', commonName: '550403', alternativeNames: '551d11' };

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}
const sequence = (...parts: Buffer[]): Buffer => der(TAG.sequence, ...parts);
const oid = (hex: string): Buffer => der(TAG.oid, Buffer.from(hex, 'hex'));
const time = (ms: number): Buffer =>
  der(TAG.time, Buffer.from(new Date(ms).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, '')));

/** A year's certificate for localhost. Node cannot issue one, and the `selfsigned` package adds 17 MB to the process. */
export function selfSigned(): Credentials {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const algorithm = sequence(oid(OID.ecdsaWithSha256));
  const name = sequence(der(TAG.set, sequence(oid(OID.commonName), der(TAG.utf8, Buffer.from('tutti')))));
  const dnsAndIp = sequence(der(0x82, Buffer.from('localhost')), der(0x87, Buffer.from([127, 0, 0, 1])));
  // RFC 5280's TBSCertificate: version 3, serial, algorithm, issuer, validity, subject, key and extensions.
  const body = sequence(
    der(0xa0, der(TAG.integer, Buffer.of(2))),
    der(TAG.integer, Buffer.of(1), randomBytes(15)),
    algorithm,
    name,
    sequence(time(Date.now() - HOUR_MS), time(Date.now() + 365 * 24 * HOUR_MS)),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(sequence(oid(OID.alternativeNames), der(TAG.octets, dnsAndIp)))),
  );
  const signed = sequence(body, algorithm, der(TAG.bits, Buffer.of(0), sign('sha256', body, privateKey)));
  return {
    cert: new X509Certificate(signed).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

/** The authority that the API server itself trusts for client certificates, if it has one. */
export async function clusterClientCa(api: Api): Promise<string | undefined> {
  const target = { kind: 'configMap', namespace: 'kube-system', name: 'extension-apiserver-authentication' } as const;
  const reply = await api.get(target);
  if (reply.ok) return (reply.value.data as Record<string, string> | undefined)?.['client-ca-file'];
  if (reply.status === 404) return undefined;
  throw new Error(`cannot read the ConfigMap ${target.namespace}/${target.name}: ${reply.message}`);
}

const TLS13_SUITES = ['TLS_AES_128_GCM_SHA256', 'TLS_AES_256_GCM_SHA384', 'TLS_CHACHA20_POLY1305_SHA256'];

/** Go's names for cipher suites, as a list for OpenSSL. As in Go, the suites of TLS 1.3 are always on. */
export function openSslCiphers(goNames: readonly string[]): string {
  const known = new Set(getCiphers());
  // Hardening guides still list 3DES and RC4, which OpenSSL has dropped.
  const wanted = goNames.filter((name) => !TLS13_SUITES.includes(name) && !/_3DES_|_RC4_/.test(name));
  const translated = wanted.map((goName) => {
    const name = goName
      .replace(/^TLS_(RSA_)?|WITH_|CBC_/g, '')
      .replace('AES_', 'AES')
      .replace('POLY1305_SHA256', 'POLY1305')
      .replaceAll('_', '-');
    if (!known.has(name.toLowerCase())) throw new Error(`unknown cipher suite "${goName}"`);
    return name;
  });
  return [...TLS13_SUITES, ...translated].join(':');
}
