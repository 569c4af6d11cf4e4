import { expect, test } from 'vitest';
import { parseSlice } from '../../src/model/claims/devices.js';
import { Program } from '../../src/model/claims/cel/program.js';
import { DRIVER, slice, times } from './objects.js';

const attributes = {
  model: { string: 'H100-SXM' },
  index: { int: 3 },
  healthy: { bool: false },
  firmware: { version: '1.10.0-rc.2' },
  serial: { int: 2 ** 60 },
  links: { ints: [1, 2] },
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
  `${own}.?index == optional.of(3) && ${own}.?index != optional.of(4) && ${own}.?index != optional.none()`,
  `${own}.?missing == ${own}.?absent && ${own}.?firmware == optional.of(semver("1.10.0-rc.2"))`,
  `${own}.?index in [optional.of(3)] && [optional.of(1)] == [optional.of(1)]`,
  `${own}.index == 3.0 && ${own}.index in [3u] && sets.contains([3.0], [${own}.index]) && ${own}.index != "3"`,
  `!sets.contains([semver("1.0.0")], [${own}.firmware]) && !sets.contains([1u], [2u])`,
  `${own}.firmware != "1.10.0-rc.2" && !(${own}.firmware in ["1.10.0-rc.2"]) && ${memory} in [quantity("80Gi")]`,
  `1 == 2 in [false]`,
  `duration("1h") > duration("1m") && duration("1.5h") == duration("90m") && duration("1ns") != duration("2ns")`,
  `timestamp("2026-01-01T01:00:00+01:00") == timestamp("2026-01-01T00:00:00Z")`,
  `timestamp("2026-01-01T00:00:00Z") + duration("1s") > timestamp("2026-01-01T00:00:00.5Z")`,
  `false == ${own}.healthy in [true] && !(false == (${own}.healthy in [false]))`,
  `"a==b" // != (\n == ("a=" + "=b") && "a!=b" != "a<=b"`,
  `{1: "a"}.all(k, k == 1) && 1 in {1: "a"} && !(dyn("1") in {1: "a"}) && {1: "a"}[?1u].hasValue()`,
  `"constructor" in {"constructor": 1} && {"a": [1]} == {"a": [1]} && {"a": 1} != {"b": 1} && size({}) == 0`,
  `has(device.attributes.unknown) && has(${own}.links) && "serial" in ${own} && ${own}.?none.?deeper.orValue(true)`,
  `"ÉA".lowerAscii() == "Éa" && "ßa".upperAscii() == "ßA" && "\\u0085a\\ufeff ".trim() == "a\\ufeff" && " ".trim() == ""`,
  `"😀ab".indexOf("b") == 2 && "😀aa".lastIndexOf("a", 1) == 1 && "😀ab".substring(1, 2) == "a" && "😀" > "\\uffff"`,
  `"😀a".split("") == ["😀", "a"] && "a,b,c".split(",", 2) == ["a", "b,c"] && "😀".replace("", "-") == "-😀-"`,
  `"a12b".findAll("[0-9]*") == ["", "12", ""] && "😀".findAll("") == ["", ""] && ["a", "b"].join("-") == "a-b"`,
  `int("-12") == -12 && uint("7") == 7u && double("1e3") == 1000.0 && string(1.5) == "1.5" && int(-2.5) == -2`,
  `-9223372036854775808 < 0 && -(1.5) < 0 && 7 / 2 == 3 && type(${own}.index) == int && type("") != int`,
  `!isSemver("1.2-rc", true) && isSemver("v1.2.03-rc", true) && quantity("1.5G").asInteger() == 1500000000`,
  `[1, 2, 2].isSorted() && !["b", "a"].isSorted() && [1, 2, 1].indexOf(2) == 1 && [1, 2, 1].lastIndexOf(1) == 2`,
  `[3, 1].min() == 1 && ["a", "b"].max() == "b" && [0.5, 1.0].sum() == 1.5`,
  `[5, 6].all(i, v, v == i + 5) && device.capacity["${DRIVER}"].exists(k, v, k == "memory" && v == ${memory})`,
  `{"a": 1, "b": 2}.existsOne(k, v, v == 2) && [5, 6, 7].transformList(i, v, i > 0, i * v) == [6, 14]`,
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
  [`${own}.firmware == "1.10.0-rc.2"`, /only with another/],
  [`${own}.firmware > semver("1.0.0")`, /compareTo/],
  [`[${own}.model, ${own}.index].max() == 3`, /have an order/],
  [`[${own}.model].sum() == ""`, /list of ints/],
  [`${own}.firmware.all(x, false)`, /a list or a map/],
  [`${own}.serial > 0`, /cannot read the value of "serial"/],
  [`${own}.?links.hasValue()`, /cannot read the value of "links"/],
  ['int("") == 0', /cannot convert "" to int/],
  ['uint("0b1") == 1u', /cannot convert/],
  ['int(1e19) > 0', /cannot convert/],
  ['double("0x10") == 16.0', /cannot convert/],
  ['string(1e6) == "1000000"', /cannot convert/],
  ['-(-9223372036854775807 - 1) > 0', /overflow/],
  ['[9223372036854775807, 1].sum() > 0', /overflow/],
  ['double("NaN") < 1.0', /NaN/],
  ['quantity("1.5Gi").isInteger()', /may not take/],
  ['isQuantity("1e99")', /cannot read the quantity/],
  ['isSemver("1.0.12345678901234567")', /cannot read the version/],
  ['size(b"é") == 2', /outside ASCII/],
  ['timestamp("2026-01-01T00:00:00.0000001Z") > timestamp("2026-01-01T00:00:00Z")', /cannot convert/],
  ['"%d".format([1]) == "1"', /format/],
  ['_spend(true, -1000000)', /does not implement _spend/],
  [`${hundred}.all(a, b, ${hundred}.all(c, d, ${hundred}.all(e, f, f >= 0)))`, /cost limit/],
  [`${hundred}.all(a, ${hundred}.all(b, ${hundred}.all(c, ${hundred}.all(d, d >= 0)))) || true`, /cost limit/],
  [`cel.bind(s, "${'x'.repeat(99)}", ${'cel.bind(s, s + s, '.repeat(30)}s == ""${')'.repeat(31)}`, /cost limit/],
  [`cel.bind(s, [1], ${'cel.bind(s, [s, s], '.repeat(22)}s == s${')'.repeat(23)}`, /cost limit/],
  [
    `cel.bind(s, [1], ${'cel.bind(s, [optional.of(s), optional.of(s)], '.repeat(22)}s == s${')'.repeat(23)}`,
    /cost limit/,
  ],
])('case %# fails', (expression, want) => {
  expect(new Program(expression).test(device)).toEqual(want && expect.stringMatching(want));
});
