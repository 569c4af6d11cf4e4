// The fragmentation-aware score: a fixed sum, less what a placement wastes. src/engine/packing.ts holds the same offsets.

const USE_BYTES: usize = 16;
const ACCELERATOR_BYTES: usize = 48;

/** A resource's columns, and what the pod asks of it. */
@unmanaged
class Use {
  total: usize;
  used: usize;
  amount: f64;

  /** What two nodes have left before the pod, once they have `taken` copies of it. */
  @inline
  static left(at: usize, offset: usize, taken: v128): v128 {
    const use = changetype<Use>(at);
    const free = f64x2.sub(v128.load(use.total + offset), v128.load(use.used + offset));
    return f64x2.sub(free, f64x2.mul(f64x2.splat(use.amount), taken));
  }
}

@unmanaged
class Accelerator extends Use {
  /** How many accelerators this cluster's pods use for each millicore, and for each byte. */
  perCpu: f64;
  perMemory: f64;
  /** How many accelerators a typical pod uses. */
  unit: f64;
  /** The cost of a node that has any free, to a pod that asks for none. */
  trespass: f64;

  /** The free accelerators for which the node has too little CPU or memory left. */
  @inline
  static stranded(accelerator: Accelerator, free: v128, cpu: v128, bytes: v128, softness: f64): v128 {
    const served = f64x2.pmin(
      f64x2.mul(cpu, f64x2.splat(accelerator.perCpu)),
      f64x2.mul(bytes, f64x2.splat(accelerator.perMemory)),
    );
    const excess = f64x2.sub(free, f64x2.pmax(served, f64x2.splat(0)));
    if (softness == 0) return f64x2.pmax(excess, f64x2.splat(0));
    const bend = f64x2.mul(free, f64x2.splat(softness));
    const length = f64x2.sqrt(f64x2.add(f64x2.mul(excess, excess), f64x2.mul(bend, bend)));
    return f64x2.mul(f64x2.add(excess, length), f64x2.splat(0.5));
  }
}

/** Followed by three uses (CPU, memory, and the resource to pack) and then by the accelerators. */
@unmanaged
class Packing {
  /** `kinds`: u32 for each node. `prices`: i32 for each kind, the cost of using nodes that other pods require. */
  kinds: usize;
  prices: usize;
  accelerators: usize;
  /** The cost of a node that none of the packed resource is taken from yet, and more if the pod leaves some over. */
  opening: f64;
  splitting: f64;
  /** The cost of each unit left over. */
  leftover: f64;
  /** The most that stranding accelerators can cost, and that putting stranded ones to use can gain. */
  stranding: f64;
  /** Above 0, a node that is near to stranding them costs something too. */
  softness: f64;
  /** The base score. */
  fullMarks: f64;
}

/** A whole number of at least 0 for each of the two nodes at byte `offset` of the columns. `waste` is their cards'. */
export function packingScore(record: usize, offset: usize, taken: v128, waste: v128): v128 {
  const packing = changetype<Packing>(record);
  const zero = f64x2.splat(0);
  const cpuAt = record + offsetof<Packing>();
  const memoryAt = cpuAt + USE_BYTES;
  const packedAt = memoryAt + USE_BYTES;

  const packed = changetype<Use>(packedAt);
  const before = Use.left(packedAt, offset, taken);
  const after = f64x2.sub(before, f64x2.splat(packed.amount));
  const opening = f64x2.add(
    f64x2.splat(packing.opening),
    v128.and(f64x2.splat(packing.splitting), f64x2.gt(after, zero)),
  );
  let cost = v128.and(opening, f64x2.eq(before, v128.load(packed.total + offset)));
  cost = f64x2.add(cost, f64x2.mul(f64x2.pmax(after, zero), f64x2.splat(packing.leftover)));

  if (packing.kinds != 0) {
    const kinds = packing.kinds + (offset >> 1);
    const first = load<i32>(packing.prices + ((<usize>load<u32>(kinds)) << 2));
    const second = load<i32>(packing.prices + ((<usize>load<u32>(kinds, 4)) << 2));
    cost = f64x2.add(cost, f64x2(<f64>first, <f64>second));
  }

  const cpu = Use.left(cpuAt, offset, taken);
  const bytes = Use.left(memoryAt, offset, taken);
  const cpuAfter = f64x2.sub(cpu, f64x2.splat(changetype<Use>(cpuAt).amount));
  const bytesAfter = f64x2.sub(bytes, f64x2.splat(changetype<Use>(memoryAt).amount));
  let lost = zero;
  for (let index: usize = 0; index < packing.accelerators; index++) {
    const at = packedAt + USE_BYTES + index * ACCELERATOR_BYTES;
    const accelerator = changetype<Accelerator>(at);
    const free = Use.left(at, offset, taken);
    const freeAfter = f64x2.sub(free, f64x2.splat(accelerator.amount));
    const change = f64x2.sub(
      Accelerator.stranded(accelerator, freeAfter, cpuAfter, bytesAfter, packing.softness),
      Accelerator.stranded(accelerator, free, cpu, bytes, packing.softness),
    );
    lost = f64x2.add(lost, f64x2.div(change, f64x2.splat(accelerator.unit)));
    cost = f64x2.add(cost, v128.and(f64x2.splat(accelerator.trespass), f64x2.gt(free, zero)));
  }
  const share = f64x2.div(lost, f64x2.add(f64x2.abs(lost), f64x2.splat(1)));
  cost = f64x2.add(f64x2.add(cost, waste), f64x2.mul(share, f64x2.splat(packing.stranding)));
  return f64x2.pmax(f64x2.nearest(f64x2.sub(f64x2.splat(packing.fullMarks), cost)), zero);
}
