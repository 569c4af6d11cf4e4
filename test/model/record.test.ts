import { expect, test } from 'vitest';
import { parsePod } from '../../src/model/pod.js';
import { encodeRecord, parseRecord } from '../../src/model/record.js';
import { pod } from '../support/objects.js';

const record = { commitId: 'c1', uid: 'u1', next: { namespace: 'ml', name: 'job-1', uid: 'u2' } };

test('the stored format is fixed, since other releases read it', () => {
  const annotations = { 'tutti.scheduler/commit': '[1,"c1","u1","ml","job-1","u2"]' };
  expect(encodeRecord(record)).toEqual(annotations);
  expect(parsePod(pod('job-0', { uid: 'u1', annotations })).record).toEqual(record);
});

test.each([
  ['of an unknown version', '[2,"c1","u1","ml","job-1","u2"]'],
  ['copied from another pod', '[1,"c1","u9","ml","job-1","u2"]'],
  ['cut short', '[1,"c1","u1","ml"]'],
  ['with a path for a name', '[1,"c1","u1","ml","../nodes","u2"]'],
  ['with a line break', '[1,"c\\n1","u1","ml","job-1","u2"]'],
  ['that is too long', `[1,"${'c'.repeat(2000)}","u1","ml","job-1","u2"]`],
  ['that is not JSON', '[1,'],
  ['that is null', 'null'],
])('a record %s is ignored', (_name, written) => {
  expect(parseRecord({ 'tutti.scheduler/commit': written }, 'u1')).toBeUndefined();
});
