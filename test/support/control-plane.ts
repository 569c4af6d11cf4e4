// A real etcd and kube-apiserver on loopback, with no kubelets or controllers.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http2 from 'node:http2';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const VERSION = '1.34.3';
const SERVERS = ['etcd', 'kube-apiserver'];
const START_TIMEOUT_MS = 180_000;

export interface ControlPlane {
  readonly url: string;
  /** The path of a kubeconfig for a cluster administrator. */
  readonly kubeconfig: string;
  /** The path of the API server's self-signed certificate. */
  readonly caFile: string;
  readonly adminToken: string;
  /** Authenticates as `system:kube-scheduler`, which has the built-in roles only. */
  readonly schedulerToken: string;
  /** Calls as the administrator, and throws unless the status is 2xx. A PATCH is a JSON merge patch. */
  request<T = Record<string, unknown>>(method: string, path: string, body?: unknown): Promise<T>;
  /** The path of a program installed with the control plane, such as `kube-scheduler`. */
  binary(name: string): string;
  /** Writes a kubeconfig and returns its path. */
  writeKubeconfig(token: string, server?: string): string;
  stop(): Promise<void>;
}

const pathFolders = (): string[] => (process.env.PATH ?? '').split(path.delimiter).filter(Boolean);
const folderWith = (folders: string[], name: string): string | undefined =>
  folders.find((folder) => fs.existsSync(path.join(folder, name)));

function installFromCondaForge(): string | undefined {
  const prefix = path.join(os.homedir(), '.cache', `kubernetes-${VERSION}`);
  const bin = path.join(prefix, 'bin');
  const installed = (): boolean => SERVERS.every((name) => folderWith([bin], name));
  if (installed()) return bin;
  if (!folderWith(pathFolders(), 'micromamba')) return undefined;

  // The programs are relocatable, so each caller installs apart and the first to rename wins.
  const draft = `${prefix}.${randomUUID()}`;
  const packages = [`kubernetes-server=${VERSION}`, `kubernetes-client=${VERSION}`, 'etcd'];
  try {
    execFileSync('micromamba', ['create', '-q', '-y', '-p', draft, '-c', 'conda-forge', ...packages], {
      stdio: ['ignore', 2, 2],
    });
    fs.renameSync(draft, prefix);
  } catch (error) {
    if (!installed()) console.warn(`Could not install Kubernetes into ${prefix}: ${String(error)}`);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
  return installed() ? bin : undefined;
}

/** The folder that holds kube-apiserver. Without one this warns, or throws in CI. */
export function findBinaries(): string | undefined {
  const assets = process.env.KUBEBUILDER_ASSETS;
  for (const folders of [assets ? [assets] : [], pathFolders()])
    if (folderWith(folders, 'etcd') && folderWith(folders, 'kube-apiserver'))
      return folderWith(folders, 'kube-apiserver');
  const installed = installFromCondaForge();
  if (installed) return installed;

  const advice =
    'etcd and kube-apiserver were not found: set KUBEBUILDER_ASSETS, add them to PATH or install micromamba';
  if (process.env.CI) throw new Error(advice);
  console.warn(`\n!!! SKIPPING EVERYTHING THAT NEEDS A REAL API SERVER !!!\n${advice}\n`);
  return undefined;
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as net.AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

const hasExited = (child: ChildProcess): boolean => child.exitCode !== null || child.signalCode !== null;

export async function startControlPlane(apiserverFlags: readonly string[] = []): Promise<ControlPlane> {
  const bin = findBinaries();
  if (!bin) throw new Error('a control plane needs etcd and kube-apiserver');
  const binary = (name: string): string => path.join(folderWith([bin, ...pathFolders()], name) ?? bin, name);
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'tutti-plane-'));
  const write = (name: string, content: string | Buffer): string => {
    fs.writeFileSync(path.join(folder, name), content, { mode: 0o600 });
    return path.join(folder, name);
  };

  const [adminToken, schedulerToken] = [randomUUID(), randomUUID()];
  const users = `${adminToken},admin,1,system:masters\n${schedulerToken},system:kube-scheduler,2\n`;
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const signingKey = write('signing.key', privateKey.export({ type: 'sec1', format: 'pem' }));
  const [port, clientPort, peerPort] = await freePorts(3);
  const url = `https://127.0.0.1:${port}`;
  const caFile = path.join(folder, 'apiserver.crt');
  const logFile = write('servers.log', '');

  const log = fs.openSync(logFile, 'a');
  const launch = (name: string, flags: Record<string, string>, more: readonly string[] = []): ChildProcess => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    return spawn(binary(name), [...args, ...more], { stdio: ['ignore', log, log] });
  };
  const children = [
    launch('etcd', {
      'data-dir': path.join(folder, 'etcd'),
      'listen-client-urls': `http://127.0.0.1:${clientPort}`,
      'advertise-client-urls': `http://127.0.0.1:${clientPort}`,
      'listen-peer-urls': `http://127.0.0.1:${peerPort}`,
      'quota-backend-bytes': String(8 * 2 ** 30),
      'unsafe-no-fsync': 'true',
    }),
    launch(
      'kube-apiserver',
      {
        'etcd-servers': `http://127.0.0.1:${clientPort}`,
        'bind-address': '127.0.0.1',
        'advertise-address': '127.0.0.1',
        'secure-port': String(port),
        'cert-dir': folder,
        'token-auth-file': write('tokens.csv', users),
        'authorization-mode': 'RBAC',
        'service-account-issuer': url,
        'service-account-key-file': signingKey,
        'service-account-signing-key-file': signingKey,
        'service-cluster-ip-range': '127.2.0.0/24',
        'endpoint-reconciler-type': 'none',
        // Each of these waits for a controller that does not run here.
        'disable-admission-plugins': 'ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection',
      },
      apiserverFlags,
    ),
  ];
  fs.closeSync(log);
  const kill = (): void => {
    for (const child of children) child.kill('SIGKILL');
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  };
  process.once('exit', kill);

  let session: http2.ClientHttp2Session | undefined;
  async function request<T>(method: string, target: string, body?: unknown): Promise<T> {
    if (!session || session.closed || session.destroyed)
      session = http2.connect(url, { ca: fs.readFileSync(caFile), maxSessionMemory: 1024 }).on('error', () => {});
    const headers = {
      ':method': method,
      ':path': target,
      authorization: `Bearer ${adminToken}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    };
    const stream = session.request(headers, { endStream: false });
    stream.end(body === undefined ? undefined : JSON.stringify(body));
    const [response, reply] = await Promise.all([once(stream, 'response'), text(stream)]);
    const { ':status': status = 0, 'content-type': type } = response[0] as http2.IncomingHttpHeaders &
      http2.IncomingHttpStatusHeader;
    if (status >= 300) throw Object.assign(new Error(`${method} ${target}: ${status} ${reply}`), { status });
    return (type?.includes('json') ? JSON.parse(reply) : reply) as T;
  }

  const writeKubeconfig = (token: string, server = url): string =>
    write(
      `${randomUUID()}.kubeconfig`,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [{ name: 'local', cluster: { server, 'certificate-authority': caFile } }],
        users: [{ name: 'local', user: { token } }],
        contexts: [{ name: 'local', context: { cluster: 'local', user: 'local' } }],
        'current-context': 'local',
      }),
    );

  async function stop(): Promise<void> {
    session?.destroy();
    const exits = children.filter((child) => !hasExited(child)).map((child) => once(child, 'exit'));
    process.off('exit', kill);
    kill();
    await Promise.all(exits);
  }

  for (const deadline = Date.now() + START_TIMEOUT_MS; ; await sleep(200)) {
    try {
      await request('GET', '/readyz');
      await request('GET', '/api/v1/namespaces/default');
      break;
    } catch (cause) {
      if (Date.now() < deadline && !children.some(hasExited)) continue;
      const tail = fs.readFileSync(logFile, 'utf8').slice(-2000);
      await stop();
      throw new Error(`the control plane did not start:\n${tail}`, { cause });
    }
  }
  const kubeconfig = writeKubeconfig(adminToken);
  return { url, kubeconfig, caFile, adminToken, schedulerToken, request, binary, writeKubeconfig, stop };
}
