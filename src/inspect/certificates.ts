import { getCiphers } from 'node:tls';
import type { Api } from '../kube/api.js';

/** In PEM. `ca` is the authority for client certificates. */
export interface Credentials {
  readonly cert: string;
  readonly key: string;
  readonly ca?: string | undefined;
}

const HOUR_MS = 3_600_000;

/** A year's certificate for localhost. The library is large, and is loaded only when no certificate is given. */
export async function selfSigned(): Promise<Credentials> {
  const { generate } = await import('selfsigned');
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'tutti' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    notBeforeDate: new Date(Date.now() - HOUR_MS),
    notAfterDate: new Date(Date.now() + 365 * 24 * HOUR_MS),
    extensions: [
      {
        name: 'subjectAltName',
        altNames: [
          { type: 2, value: 'localhost' },
          { type: 7, ip: '127.0.0.1' },
        ],
      },
    ],
  });
  return { cert, key };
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
