// A field that is missing from the protobuf schemas is missing only on real clusters, so no other test would notice.
import { expect, test } from 'vitest';
import type { Schema } from '../../src/kube/protobuf/message.js';
import { SCHEMAS } from '../../src/kube/protobuf/schemas.js';
import { protobufSplitter } from '../../src/kube/watch/frames.js';
import { featuresOf } from '../../src/model/features.js';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { seeded } from '../support/random.js';
import { frame } from './encode.js';
import { randomNode, randomPod, withNewerFields } from './random-objects.js';

const asJson = (object) => JSON.parse(JSON.stringify(object));
const viaProtobuf = (object, kind) => protobufSplitter(kind)(frame('ADDED', object, kind))[0].object;

const random = seeded(1);
const pods = Array.from({ length: 200 }, (_, index) => asJson(withNewerFields(random, randomPod(random, `p${index}`))));
const nodes = Array.from({ length: 20 }, (_, index) => {
  const node = randomNode(random, `n${index}`);
  return asJson({ ...node, status: { ...node.status, allocatable: { cpu: '8' }, declaredFeatures: ['A', 'B'] } });
});

const fieldsOf = (schema: Schema) =>
  schema.flatMap((field) => (field?.type === 'inline' ? fieldsOf(field.schema) : (field ?? [])));

/** Adds to `strays` the path of each field that is asked for and not in the schema, whether or not the object has it. */
function spyOn(object, schema: Schema, strays: Set<string>, path = '') {
  return new Proxy(object, {
    get(target, name) {
      const value = target[name];
      if (typeof name === 'symbol' || name === 'toJSON') return value;
      const field = fieldsOf(schema).find((one) => one.name === name);
      if (!field) strays.add(`${path}${name}`);
      if (!field?.schema || value === undefined) return value;
      const within = (inner) => spyOn(inner, field.schema, strays, `${path}${name}.`);
      return Array.isArray(value) ? value.map(within) : within(value);
    },
  });
}

function straysOf(objects, kind, parse) {
  const strays = new Set<string>();
  for (const object of objects) parse(spyOn(viaProtobuf(object, kind), SCHEMAS[kind], strays));
  return [...strays];
}

test('every field that the model asks a pod or a node for is in the schema', () => {
  // Spread constraints share a parser with affinity terms, and have no such field in the API.
  expect(straysOf(pods, 'Pod', parsePod)).toEqual(['spec.topologySpreadConstraints.mismatchLabelKeys']);
  expect(straysOf(nodes, 'Node', parseNode)).toEqual([]);
});

test('a field that is read and not in the schema is noticed', () => {
  const parse = ({ spec }) => spec.containers[0].workingDir;
  expect(straysOf(pods, 'Pod', parse)).toEqual(['spec.containers.workingDir']);
});

test.each([34, 37])('a pod is the same from JSON as from protobuf, under 1.%i', (minor) => {
  const parse = (pod) => parsePod(pod, undefined, featuresOf(minor));
  for (const pod of pods) expect(parse(viaProtobuf(pod, 'Pod'))).toEqual(parse(pod));
});

test('a node is the same from JSON as from protobuf', () => {
  for (const node of nodes) expect(parseNode(viaProtobuf(node, 'Node'))).toEqual(parseNode(node));
});
