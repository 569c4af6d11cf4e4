import { expect, test } from 'vitest';
import { parseSlice } from '../../src/model/claims/devices.js';
import { Program } from '../../src/plan/claims/cel/program.js';
import { DRIVER, slice, times } from './objects.js';

const attributes = {
  model: { string: 'H100-SXM' },
  index: { int: 3 },
  healthy: { bool: false },
  firmware: { version: '1.10.0-rc.2' },
  'other.example.com/rack': { string: 'r1' },
};
const [device] = parseSlice(slice('n0', [{ attributes, memory: '80Gi' }])).devices;
const own = `device.attributes["${DRIVER}"]`;
const memory = `device.capacity["${DRIVER}"].memory`;
const hundred = `[${times(100, (index) => index)}]`;

test.each([
  `device.driver == '${DRIVER}' // a comment`,
  `${own}.model == "H100-SXM" && ${own}.index - (2 - 1) == 2 && !${own}.healthy`,
  `${own}.index > -1 && ${own}.index in [1, 3] && (true ? 1.5 : 2.0) < 2.0`,
  `device.attributes["other.example.com"].rack == "r1"`,
  `has(${own}.healthy) && !has(${own}.missing) && !has(device.attributes["unknown"].x)`,
  `"model" in ${own} && !("x" in device.attributes["unknown"]) && size(device.attributes["unknown"]) == 0`,
  `"${DRIVER}" in device.attributes && !("unknown" in device.attributes)`,
  `${own}.?missing.orValue(7) == 7 && ${own}.?index.hasValue() && ${own}[?"index"].value() == 3`,
  `cel.bind(gpu, ${own}, gpu.index == 3 && has(gpu.model) && gpu.model.startsWith(r"H1"))`,
  `${own}.missing == 1 || true`,
  `${memory}.compareTo(quantity("64Gi")) >= 0 && ${memory} == quantity("81920Mi") && ${memory} != quantity("80G")`,
  `${memory}.sub(quantity("79Gi")).add(1).asInteger() == 1073741825 && !quantity("500m").isInteger()`,
  `sign(quantity("-1k")) == -1 && !isQuantity("1 Gi") && quantity("1.5").asApproximateFloat() == 1.5`,
  `${own}.firmware.isGreaterThan(semver("1.9.0")) && ${own}.firmware.isLessThan(semver("1.10.0"))`,
  `${own}.firmware.minor() == 10 && semver("v01.2", true) == semver("1.2.0") && !isSemver("v1.2.0")`,
  `${own}.model.matches("(?i)^h100") && matches(${own}.model, "SXM$") && ${own}.model.find("[0-9]+") == "100"`,
  `!"${'a'.repeat(60)}!".matches("^(a+)+$")`,
  `${own}.model.lowerAscii().replace("-", "").split("1").size() == 2`,
  `["A100", "H100"].exists(name, ${own}.model.contains(name)) && [1, 2].map(x, x * 2).sum() == 6`,
  `${own}.exists(key, key == "index") && {"a": 1}.a == 1 && has({"a": 1}.a) && sets.contains([1, 2], [2])`,
])('%s holds', (expression) => {
  expect(new Program(expression).test(device)).toBe(true);
});

test.each([
  [`${own}.index == 4`, false],
  [`${own}.missing == 1`, /missing/],
  [`${own}.index`, /not a bool/],
  [`quantity("lots") == ${memory}`, /"lots" is not a quantity/],
  ['device.driver ==', /Unexpected/],
  ['nonsense(1)', /nonsense/],
  [`${hundred}.all(a, ${hundred}.all(b, ${hundred}.all(c, ${hundred}.all(d, d >= 0)))) || true`, /cost limit/],
  [`cel.bind(s, "${'x'.repeat(99)}", ${'cel.bind(s, s + s, '.repeat(30)}s == ""${')'.repeat(31)}`, /cost limit/],
  [`cel.bind(s, [1], ${'cel.bind(s, [s, s], '.repeat(22)}s == s${')'.repeat(23)}`, /cost limit/],
])('case %# fails', (expression, want) => {
  expect(new Program(expression).test(device)).toEqual(want && expect.stringMatching(want));
});
