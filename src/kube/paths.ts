import { type Kind, KINDS } from '../model/kinds.js';

const LONE_SURROGATES = /\p{Surrogate}/gu;

export function groupPath(apiVersion: string): string {
  return apiVersion.includes('/') ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** Names can come from annotations, so they must neither reach another path nor make the encoder throw. */
export function escape(name: string): string {
  return encodeURIComponent(name.replace(LONE_SURROGATES, '\ufffd'));
}

export function collectionPath(kind: Kind, apiVersion: string, namespace?: string): string {
  const { plural, namespaced } = KINDS[kind];
  return `${groupPath(apiVersion)}${namespaced && namespace ? `/namespaces/${escape(namespace)}` : ''}/${plural}`;
}

export function pagePath(collection: string, limit: number, token: string | undefined): string {
  return `${collection}?limit=${limit}${token ? `&continue=${escape(token)}` : ''}`;
}
