import type { ApiObject } from '../../../model/kinds.js';
import { fields } from '../../../model/raw.js';
import { fieldsAt, fieldsList } from '../../objects.js';
import type { Operator } from './blueprint.js';
import { jobSet, trainJob } from './jobset.js';
import { kubeflowJob } from './kubeflow.js';
import { leaderWorkerSet } from './leader-worker-set.js';
import { rayCluster, rayJob } from './ray.js';
import { sparkApplication } from './spark.js';
import { volcanoJob } from './volcano.js';

const KUBEFLOW_KINDS = ['PyTorchJob', 'TFJob', 'XGBoostJob', 'PaddleJob', 'JAXJob', 'MXJob', 'MPIJob'];
const TRAINER = 'trainer.kubeflow.org/v1alpha1';
/** A runtime makes no pods. TrainJobs name it. */
const runtime: Operator = () => ({ groups: [] });

/** By `apiVersion kind`. */
export const OPERATORS = new Map<string, Operator>([
  ['batch.volcano.sh/v1alpha1 Job', volcanoJob],
  ...KUBEFLOW_KINDS.map((kind) => [`kubeflow.org/v1 ${kind}`, kubeflowJob] as const),
  ['kubeflow.org/v2beta1 MPIJob', kubeflowJob],
  [`${TRAINER} TrainJob`, trainJob],
  [`${TRAINER} TrainingRuntime`, runtime],
  [`${TRAINER} ClusterTrainingRuntime`, runtime],
  ['jobset.x-k8s.io/v1alpha2 JobSet', jobSet],
  ['leaderworkerset.x-k8s.io/v1 LeaderWorkerSet', leaderWorkerSet],
  ...['v1', 'v1alpha1'].flatMap((version) => [
    [`ray.io/${version} RayCluster`, rayCluster] as const,
    [`ray.io/${version} RayJob`, rayJob] as const,
  ]),
  ['sparkoperator.k8s.io/v1beta2 SparkApplication', sparkApplication],
]);

const ENDED = /^(Complete|Completed|Succeeded|Failed|Aborted|Terminated)$/i;

/** Whether a job's status says that it is over, in the words of any operator. */
export function hasEnded(job: ApiObject): boolean {
  const status = fieldsAt(job, 'status');
  const conditions = fieldsList(status.conditions).filter((one) => one.status === 'True');
  const states = [
    fields(status.state).phase,
    status.jobDeploymentStatus,
    fields(status.applicationState).state,
    ...conditions.map(({ type }) => type),
  ];
  return states.some((state) => ENDED.test(String(state)));
}

export const isSuspended = (job: ApiObject): boolean =>
  Boolean(fieldsAt(job, 'spec').suspend ?? fieldsAt(job, 'spec', 'runPolicy').suspend);
