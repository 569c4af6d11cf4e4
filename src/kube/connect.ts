import type { Kind } from '../model/kinds.js';
import type { Clock } from '../runtime/clock.js';
import type { Log } from '../runtime/log.js';
import type { Api, Reply, Watch, WatchSink } from './api.js';
import { Credentials } from './auth/credentials.js';
import { type AccessOptions, loadAccess } from './auth/kubeconfig.js';
import type { RateLimit } from './flow/lane.js';
import { createLanes } from './flow/traffic.js';
import { HttpApi } from './http-api.js';
import { Channel } from './transport/channel.js';
import { Endpoint } from './transport/endpoint.js';
import { Discovery } from './watch/discovery.js';
import { OutageLog } from './watch/outages.js';
import { Reflector } from './watch/reflector.js';

export interface ConnectOptions extends AccessOptions, RateLimit {
  /** Confines the watches of namespaced kinds, for a user who has rights in one namespace. */
  readonly onlyIn?: string | undefined;
}

export interface Connection {
  readonly api: Api;
  /** The namespace of the kubeconfig's context, or of the pod's service account. */
  readonly namespace: string;
  /** The minor number of the Kubernetes that the server behaves as. */
  serverMinor(): Promise<Reply<number>>;
  /** From now on a write outside the `control` lane is sent only if `mayWrite` says so at that moment. */
  fence(mayWrite: () => boolean): void;
  /** Stops every watch and fails every call. */
  close(): void;
}

/** Throws, with a one-line cause, if the kubeconfig is bad. The server is first contacted by a call or a watch. */
export async function connect(options: ConnectOptions, clock: Clock, log: Log): Promise<Connection> {
  const access = loadAccess(options);
  const endpoint = new Endpoint(access.cluster);
  const credentials = await Credentials.load(access, clock, log);

  // The server allows 100 streams a connection, and one slow stream can fill its buffers, so classes never share.
  const channel = (tickMs: number): Channel => new Channel(endpoint, credentials, clock, tickMs);
  const channels = {
    podsAndNodes: channel(5000),
    otherWatches: channel(5000),
    commit: channel(1000),
    report: channel(2000),
    control: channel(500),
  };
  const lanes = createLanes(channels, options, clock, log);
  const discovery = new Discovery(channels.otherWatches, clock);
  const outages = new OutageLog(endpoint.url.origin, clock, log);

  const reflectors = new Set<Reflector>();
  let closed = false;
  function watch(kind: Kind, sink: WatchSink): Watch {
    const channel = kind === 'pod' || kind === 'node' ? channels.podsAndNodes : channels.otherWatches;
    const reflector = new Reflector(kind, sink, { channel, discovery, outages, clock, namespace: options.onlyIn });
    if (closed) reflector.stop();
    else reflectors.add(reflector);
    return {
      relist: () => reflector.relist(),
      stop() {
        reflectors.delete(reflector);
        reflector.stop();
      },
    };
  }

  let mayWrite = (): boolean => true;
  return {
    api: new HttpApi(lanes, discovery, () => mayWrite(), watch),
    namespace: access.namespace,
    serverMinor: () => discovery.serverMinor(),
    fence(test) {
      mayWrite = test;
    },
    close() {
      closed = true;
      for (const reflector of reflectors) reflector.stop();
      for (const part of [lanes.commit, lanes.report, ...Object.values(channels)]) part.close();
    },
  };
}
