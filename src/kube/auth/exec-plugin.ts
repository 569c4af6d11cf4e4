// Runs a credential plugin as client-go does. The client library's runner leaves stdin open and ignores a missing expiry.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { fields, text, time } from '../../model/raw.js';
import type { Access, ExecConfig } from './kubeconfig.js';

const TIMEOUT_MS = 60_000;

export interface Grant {
  readonly token?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  /** With none, it is good until the server refuses it. */
  readonly expiresAt?: number | undefined;
}

export async function runExecPlugin(
  exec: ExecConfig,
  cluster: Access['cluster'],
  ca: Buffer | undefined,
): Promise<Grant> {
  if (!exec.command) throw new Error('the exec plugin has no command');
  const details = {
    server: cluster.server,
    'tls-server-name': cluster.tlsServerName,
    'insecure-skip-tls-verify': cluster.skipTLSVerify,
    'certificate-authority-data': ca?.toString('base64'),
    'proxy-url': cluster.proxyUrl,
    config: cluster.execConfig,
  };
  const spec = { interactive: false, cluster: exec.provideClusterInfo ? details : undefined };
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: exec.apiVersion, kind: 'ExecCredential', spec }),
  };
  const running = promisify(execFile)(exec.command, exec.args ?? [], {
    env,
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  running.child.stdin?.end();
  const { stdout } = await running.catch((cause: Error & { stderr?: string; code?: unknown; killed?: boolean }) => {
    const outcome = cause.killed ? 'timed out' : `failed (${String(cause.code)})`;
    const words = (cause.code === 'ENOENT' ? exec.installHint : cause.stderr)?.trim().replace(/\s+/g, ' ');
    throw new Error(`the exec plugin ${exec.command} ${outcome}${words ? `: ${words.slice(0, 1000)}` : ''}`, { cause });
  });

  const status = fields(fields(parseQuietly(stdout)).status);
  const [token, cert, key] = [status.token, status.clientCertificateData, status.clientKeyData].map(text);
  if (!token && !cert)
    throw new Error(`the exec plugin ${exec.command} printed no ExecCredential with a token or a certificate`);
  return { token, cert, key, expiresAt: time(status.expirationTimestamp) };
}

/** The parser's own error would quote the output, which may hold a secret. */
function parseQuietly(output: string): unknown {
  try {
    return JSON.parse(output);
  } catch {
    return undefined;
  }
}
