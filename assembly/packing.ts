export function packingScore(record: usize, offset: usize, taken: v128): v128 {
  return f64x2.splat(0);
}
