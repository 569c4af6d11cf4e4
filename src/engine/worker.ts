import { Piscina } from 'piscina';
import { type Call, instantiate, runCalls, type SharedMemory } from './kernels.js';

const { module, memory } = Piscina.workerData as { module: object; memory: SharedMemory };
const kernels = instantiate(module, memory);

export default (calls: readonly Call[]): number[] => runCalls(kernels, calls);
