// Uses the time series helpers of node-redis, in both protocols.
import assert from 'node:assert/strict';
import { createClient } from 'redis';

const same = (got, want) => assert.deepEqual(JSON.parse(JSON.stringify(got)), want);
const samples = (...pairs) => pairs.map(([timestamp, value]) => ({ timestamp, value }));

for (const RESP of [2, 3]) {
  const client = await createClient({ url: process.env.REDIS_URL, RESP, unstableResp3: true }).connect();
  const { ts } = client;
  await client.flushAll();

  same(await ts.create('hall', { RETENTION: 9000, DUPLICATE_POLICY: 'LAST', LABELS: { room: 'hall', kind: 'heat' } }), 'OK');
  same(await ts.create('calm', { DUPLICATE_POLICY: 'LAST', LABELS: { room: 'cellar' }, IGNORE: { maxTimeDiff: 5, maxValDiff: 1 } }), 'OK');
  same(await ts.create('hall:avg', { ENCODING: 'UNCOMPRESSED' }), 'OK');
  same(await ts.createRule('hall', 'hall:avg', 'AVG', 10), 'OK');
  same(await ts.mAdd(samples([1, 20], [2, 21], [11, 0.25]).map(sample => ({ key: 'hall', ...sample }))), [1, 2, 11]);
  same([await ts.add('calm', 1, 7), await ts.add('calm', 2, 7.5)], [1, 1]);
  same(await ts.add('attic', 2, 30, { LABELS: { room: 'attic', kind: 'heat' } }), 2);
  same(await ts.incrBy('attic', 2.5, { TIMESTAMP: 11 }), 11);
  same(await ts.decrBy('attic', 0.5, { TIMESTAMP: 11 }), 11);

  same(await ts.get('hall:avg', { LATEST: true }), { timestamp: 10, value: 0.25 });
  same(await ts.range('hall', '-', '+', { AGGREGATION: { type: 'MAX', timeBucket: 10, BUCKETTIMESTAMP: '+' } }), samples([10, 21], [20, 0.25]));
  same(await ts.revRange('hall', 0, 99, { COUNT: 1, FILTER_BY_VALUE: { min: 20, max: 30 } }), samples([2, 21]));
  same(await ts.queryIndex(['kind=heat', 'room!=hall']), ['attic']);
  same(await ts.mGet('room=attic'), { attic: { sample: { timestamp: 11, value: 32 } } });
  same(await ts.mGetSelectedLabels('room=attic', ['kind', 'none']), { attic: { labels: { kind: 'heat', none: null }, sample: { timestamp: 11, value: 32 } } });
  same(await ts.mRange(0, 5, 'kind=heat'), { attic: samples([2, 30]), hall: samples([1, 20], [2, 21]) });
  same(await ts.mRevRangeWithLabels(0, 5, 'room=attic'), { attic: { labels: { room: 'attic', kind: 'heat' }, samples: samples([2, 30]) } });
  same(await ts.mRangeWithLabelsGroupBy('-', '+', 'kind=heat', { label: 'kind', REDUCE: 'SUM' }),
    { 'kind=heat': { labels: { kind: 'heat' }, sources: ['attic', 'hall'], samples: samples([1, 20], [2, 51], [11, 32.25]) } });

  const info = await ts.infoDebug('hall');
  same([info.totalSamples, info.retentionTime, info.duplicatePolicy, info.keySelfName], [3, 9000, 'last', 'hall']);
  same(await ts.alter('hall', { LABELS: { room: 'porch' } }), 'OK');
  same(await ts.deleteRule('hall', 'hall:avg'), 'OK');
  same(await ts.del('hall', 0, 5), 2);
  client.destroy();
}
