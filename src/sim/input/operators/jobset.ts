import { type Fields, fields, isFields, quote, text } from '../../../model/raw.js';
import { fieldsAt, fieldsList } from '../../objects.js';
import { countOf, ending, type Operator, type Role, sizeOfRoles } from './blueprint.js';

// JobSet, and Kubeflow's TrainJob, which fills one in from its runtime.

function rolesOf(name: string, replicatedJobs: readonly Fields[]): Role[] {
  return replicatedJobs.map((job) => {
    const { parallelism, completions, template } = fieldsAt(job, 'template', 'spec');
    const each = Math.min(countOf(parallelism, 1), countOf(completions, Number.MAX_SAFE_INTEGER));
    const role = String(job.name);
    const jobName = (index: number): string => `${name}-${role}-${Math.floor(index / each)}`;
    return {
      name: role,
      template: ending(template),
      count: countOf(job.replicas, 1) * each,
      podName: (index) => `${jobName(index)}-${index % each}`,
      labels: (index) => ({
        'jobset.sigs.k8s.io/jobset-name': name,
        'jobset.sigs.k8s.io/replicatedjob-name': role,
        'batch.kubernetes.io/job-name': jobName(index),
      }),
      isLater: job.dependsOn !== undefined,
    };
  });
}

export const jobSet: Operator = ({ metadata: { name, annotations } }, spec) => {
  const roles = rolesOf(name, fieldsList(spec.replicatedJobs));
  const assumed = [
    'it is a gang only if its pod templates declare one',
    roles.some(({ isLater }) => isLater) && 'jobs with dependsOn have their pods at once',
    annotations?.['alpha.jobset.sigs.k8s.io/exclusive-topology'] &&
      'exclusive-topology, which its webhook enforces, is not applied',
  ];
  return { groups: [{ name, roles, minimum: undefined }], assumed };
};

const TRAINER = 'node';
const PLAIN_JOBS = [{ name: TRAINER, template: { spec: { template: { spec: { containers: [{ name: TRAINER }] } } } } }];

/** The pod templates that a TrainJob lays over one of its runtime's jobs, in either of its two APIs. */
function patchesFor(spec: Fields, job: unknown): Fields[] {
  const overrides = fieldsList(spec.podTemplateOverrides).filter(({ targetJobs }) =>
    fieldsList(targetJobs).some(({ name }) => name === job),
  );
  const patched = fieldsList(spec.runtimePatches).flatMap((patch) =>
    fieldsList(fieldsAt(patch, 'trainingRuntimeSpec', 'template', 'spec').replicatedJobs),
  );
  return [
    ...overrides,
    ...patched.filter(({ name }) => name === job).map((one) => fieldsAt(one, 'template', 'spec', 'template')),
  ];
}

function patchedPod(template: Fields, patch: Fields): Fields {
  const merged = (...path: string[]): Fields => ({ ...fieldsAt(template, ...path), ...fieldsAt(patch, ...path) });
  const { containers, initContainers } = fieldsAt(template, 'spec');
  return {
    metadata: { labels: merged('metadata', 'labels'), annotations: merged('metadata', 'annotations') },
    // A patch may not change a container's resources.
    spec: { ...merged('spec'), nodeSelector: merged('spec', 'nodeSelector'), containers, initContainers },
  };
}

export const trainJob: Operator = ({ metadata: { name } }, spec, find) => {
  const reference = fieldsAt(spec, 'runtimeRef');
  const runtime = find(text(reference.kind) ?? 'ClusterTrainingRuntime', reference.name);
  const { mlPolicy, podGroupPolicy } = fieldsAt(runtime, 'spec');
  const { numNodes = fields(mlPolicy).numNodes, resourcesPerNode } = fieldsAt(spec, 'trainer');
  const launcherTrains = fieldsAt(mlPolicy, 'mpi').runLauncherAsNode === true;

  const jobs = (runtime ? fieldsList(fieldsAt(runtime, 'spec', 'template', 'spec').replicatedJobs) : PLAIN_JOBS).map(
    (job) => {
      const jobSpec = fieldsAt(job, 'template', 'spec');
      let template = patchesFor(spec, job.name).reduce(patchedPod, fields(jobSpec.template));
      if (resourcesPerNode && (job.name === TRAINER || (launcherTrains && job.name === 'launcher'))) {
        const given = fieldsList(fieldsAt(template, 'spec').containers);
        const main = given.find((container) => container.name === TRAINER) ?? given[0];
        const containers = given.map((container) =>
          container === main ? { ...container, resources: resourcesPerNode } : container,
        );
        template = { ...template, spec: { ...fieldsAt(template, 'spec'), containers } };
      }
      const nodes = Math.max(1, countOf(numNodes, 1) - Number(launcherTrains));
      return {
        ...job,
        template: {
          spec: { ...jobSpec, template, ...(job.name === TRAINER && { parallelism: nodes, completions: nodes }) },
        },
      };
    },
  );
  const roles = rolesOf(name, jobs);
  const { coscheduling, volcano } = fields(podGroupPolicy);
  const minimum = coscheduling || volcano ? sizeOfRoles(roles) : undefined;
  const assumed = [
    !runtime &&
      `the runtime ${quote(reference.name)}, which is not in the input, has one plain job and no podGroupPolicy`,
    roles.some(({ isLater }) => isLater) && 'jobs with dependsOn have their pods at once',
  ];
  return { groups: [{ name, roles, minimum, volcano: isFields(volcano) ? volcano : undefined }], assumed };
};
