// Uses the JSON helpers of node-redis, in both protocols.
import assert from 'node:assert/strict';
import { createClient } from 'redis';

const same = (got, want) => assert.deepEqual(JSON.parse(JSON.stringify(got)), want);

for (const RESP of [2, 3]) {
  const client = await createClient({ url: process.env.REDIS_URL, RESP }).connect();
  const { json } = client;
  const lamp = { name: 'Lämp', price: 40, sold: false, coupons: [{ code: 'A', off: 5 }, { code: 'B', off: 10 }] };

  same(await json.set('p', '$', lamp), 'OK');
  same(await json.set('p', '$', 1, { condition: 'NX' }), null);
  same(await json.get('p'), lamp);
  same(await json.get('p', { path: '$.coupons[?(@.off>5)].code' }), ['B']);
  same(await json.get('p', { path: ['$.name', '$.price'] }), { '$.name': ['Lämp'], '$.price': [40] });
  same(await json.type('p', { path: '$.price' }), ['integer']);
  same(await json.numIncrBy('p', '$.price', 0.5), [40.5]);
  same(await json.numMultBy('p', '$..off', 2), [10, 20]);
  same(await json.toggle('p', '$.sold'), [1]);
  same(await json.strAppend('p', 's', { path: '$.name' }), [6]);
  same(await json.strLen('p', { path: '.name' }), 6);

  same(await json.arrAppend('p', '$.coupons', { code: 'C' }, 7), [4]);
  same(await json.arrInsert('p', '$.coupons', 0, 'first'), [5]);
  same(await json.arrIndex('p', '$.coupons', 7), [4]);
  same(await json.arrPop('p', { path: '$.coupons', index: -2 }), [{ code: 'C' }]);
  same(await json.arrTrim('p', '$.coupons', 1, 2), [2]);
  same(await json.arrLen('p', { path: '$.coupons' }), [2]);

  same(await json.merge('p', '$', { sold: null, stock: { north: 3 } }), 'OK');
  same(await json.objKeys('p', { path: '$.stock' }), [['north']]);
  same(await json.objLen('p'), 4);
  same(await json.clear('p', { path: '$.stock' }), 1);
  same(await json.mSet([{ key: 'p', path: '$.price', value: 1 }, { key: 'q', path: '$', value: { price: 2 } }]), 'OK');
  same(await json.mGet(['p', 'q', 'none'], '$.price'), [[1], [2], null]);
  assert.ok(await json.debugMemory('p') > 0);
  same(await json.del('p', { path: '$.coupons[*]' }), 2);
  same(await json.forget('q'), 1);
  same(await client.multi().json.set('p', '$.price', 9).json.get('p', { path: '.price' }).exec(), ['OK', 9]);
  await assert.rejects(json.set('none', '$.a', 1), { message: 'ERR new objects must be created at the root' });

  await client.flushAll();
  await client.close();
}
