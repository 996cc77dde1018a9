// Uses the helpers of node-redis for the five sketches, in both protocols.
import assert from 'node:assert/strict';
import { createClient } from 'redis';

// Replies are objects with and without a prototype.
const same = (got, want) => assert.deepEqual(JSON.parse(JSON.stringify(got)), want);

for (const RESP of [2, 3]) {
  const client = await createClient({ url: process.env.REDIS_URL, RESP }).connect();
  await client.flushAll();
  const { bf, cf, cms, topK, tDigest } = client;

  same(await bf.reserve('seen', 0.001, 1000, { EXPANSION: 4 }), 'OK');
  same(await bf.add('seen', 'ada'), true);
  same(await bf.mAdd('seen', ['ada', 'bob']), [false, true]);
  same(await bf.insert('other', ['cy'], { CAPACITY: 10, ERROR: 0.01, NONSCALING: true }), [true]);
  same([await bf.exists('seen', 'bob'), await bf.mExists('seen', ['cy', 'ada']), await bf.card('seen')], [true, [false, true], 2]);
  same((await bf.info('seen'))['Expansion rate'], 4);
  same((await bf.scanDump('seen', 0)).iterator, 1);

  same(await cf.reserve('coupons', 1000, { BUCKETSIZE: 4, MAXITERATIONS: 30, EXPANSION: 2 }), 'OK');
  same([await cf.add('coupons', 'a'), await cf.addNX('coupons', 'a'), await cf.insert('coupons', ['a', 'b'])], [true, false, [true, true]]);
  same([await cf.count('coupons', 'a'), await cf.del('coupons', 'b'), await cf.exists('coupons', 'b')], [2, true, false]);
  same((await cf.info('coupons'))['Number of items inserted'], 2);

  same([await cms.initByDim('hits', 200, 6), await cms.initByProb('more', 0.01, 0.02)], ['OK', 'OK']);
  same(await cms.incrBy('hits', [{ item: 'a', incrementBy: 3 }, { item: 'b', incrementBy: 1 }]), [3, 1]);
  same(await cms.merge('more', [{ name: 'hits', weight: 2 }]), 'OK');
  same([await cms.query('more', ['a', 'c']), await cms.info('more')], [[6, 0], { width: 200, depth: 6, count: 8 }]);

  same(await topK.reserve('top', 2, { width: 100, depth: 4, decay: 0.9 }), 'OK');
  same(await topK.add('top', ['a', 'a', 'b']), [null, null, null]);
  same(await topK.incrBy('top', { item: 'c', incrementBy: 5 }), ['b']);
  same([await topK.query('top', ['a', 'b']), await topK.count('top', 'c'), await topK.list('top')], [[true, false], [5], ['c', 'a']]);
  same(await topK.listWithCount('top'), [{ item: 'c', count: 5 }, { item: 'a', count: 2 }]);
  same(await topK.info('top'), { k: 2, width: 100, depth: 4, decay: 0.9 });

  same([await tDigest.create('ms', { COMPRESSION: 200 }), await tDigest.add('ms', [10, 20, 30, 40])], ['OK', 'OK']);
  same([await tDigest.min('ms'), await tDigest.max('ms'), await tDigest.trimmedMean('ms', 0, 1)], [10, 40, 25]);
  same([await tDigest.quantile('ms', [0.5]), await tDigest.cdf('ms', [25])], [[30], [0.5]]);
  same([await tDigest.rank('ms', [20]), await tDigest.revRank('ms', [20]), await tDigest.byRevRank('ms', [1])], [[1], [2], [30]]);
  assert.deepEqual(await tDigest.byRank('ms', [0, 9]), [10, Infinity]);
  same([await tDigest.merge('all', ['ms', 'ms'], { COMPRESSION: 50 }), await tDigest.reset('ms')], ['OK', 'OK']);
  same((await tDigest.info('all')).Observations, 8);
  assert.ok(Number.isNaN(await tDigest.min('ms')));
  await client.close();
}
