// The features that a node must list in `status.declaredFeatures` before it can run a pod.
import { type Fields, NONE, fields, list } from './raw.js';

const restartsAll = (rule: unknown): boolean => fields(rule).action === 'RestartAllContainers';
const hasBindOptions = (mount: unknown): boolean => list(fields(mount).bindMountOptions).length > 0;

function anyContainer(spec: Fields, field: string, test: (item: unknown) => boolean): boolean {
  const has = (container: unknown): boolean => list(fields(container)[field]).some(test);
  return list(spec.containers).some(has) || list(spec.initContainers).some(has);
}

const NEEDS = Object.entries<(spec: Fields) => boolean>({
  RestartAllContainersOnContainerExits: (spec) => anyContainer(spec, 'restartPolicyRules', restartsAll),
  UserNamespacesHostNetworkSupport: (spec) => spec.hostUsers === false && spec.hostNetwork === true,
  VolumeBindMountOptions: (spec) => anyContainer(spec, 'volumeMounts', hasBindOptions),
});

export function neededNodeFeatures(spec: Fields): readonly string[] {
  let names: string[] | undefined;
  for (const [name, isNeeded] of NEEDS) if (isNeeded(spec)) (names ??= []).push(name);
  return names ?? NONE;
}
