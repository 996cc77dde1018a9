// Uses the search helpers of node-redis, in both protocols.
import assert from 'node:assert/strict';
import { createClient } from 'redis';

// Replies are objects with and without a prototype.
const same = (got, want) => assert.deepEqual(JSON.parse(JSON.stringify(got)), want);

for (const RESP of [2, 3]) {
  const client = await createClient({ url: process.env.REDIS_URL, RESP }).connect();
  assert((await client.moduleList()).some((module) => module.name === 'search'));

  const schema = { age: { type: 'NUMERIC', SORTABLE: true }, town: { type: 'TAG', AS: 'city', SEPARATOR: ';' } };
  const create = () => client.ft.create('people', schema, { ON: 'HASH', PREFIX: 'p:' });
  await create();
  await assert.rejects(create, /Index already exists/);
  await client.hSet('p:1', { age: 25, town: 'Jakarta' });
  await client.hSet('p:2', { age: 28, town: 'Bandung' });
  await client.hSet('p:3', { age: 41, town: 'Jakarta' });

  let found = await client.ft.search('people', '@age:[20 29] -@city:{Bandung}');
  same([found.total, found.documents], [1, [{ id: 'p:1', value: { age: '25', town: 'Jakarta' } }]]);
  found = await client.ft.search('people', '@city:{$city}', {
    PARAMS: { city: 'jakarta' }, SORTBY: { BY: 'age', DIRECTION: 'DESC' }, RETURN: ['age'], LIMIT: { from: 0, size: 1 },
  });
  same([found.total, found.documents], [2, [{ id: 'p:3', value: { age: '41' } }]]);
  found = await client.ft.searchNoContent('people', '*', { SORTBY: 'age' });
  same(found.documents, ['p:1', 'p:2', 'p:3']);

  const groups = await client.ft.aggregate('people', '*', {
    STEPS: [
      { type: 'GROUPBY', properties: '@city', REDUCE: [{ type: 'COUNT', AS: 'n' }, { type: 'SUM', property: '@age', AS: 'age' }] },
      { type: 'SORTBY', BY: { BY: '@n', DIRECTION: 'DESC' } },
    ],
  });
  same([groups.total, groups.results], [2, [{ city: 'Jakarta', n: '2', age: '66' }, { city: 'Bandung', n: '1', age: '28' }]]);

  const info = await client.ft.info('people');
  same([info.index_name, info.num_docs, info.percent_indexed, info.index_definition.prefixes], ['people', 3, 1, ['p:']]);
  same(info.attributes[1], { identifier: 'town', attribute: 'city', type: 'TAG', SEPARATOR: ';', flags: [] });
  same(await client.ft.tagVals('people', 'city'), ['bandung', 'jakarta']);
  same(await client.ft._list(), ['people']);
  await client.ft.dropIndex('people', { DD: true });
  same(await client.dbSize(), 0);

  await client.ft.create('notes', { '$.title': { type: 'TEXT', AS: 'title', WEIGHT: 2 }, '$.at': { type: 'GEO', AS: 'at' } }, { ON: 'JSON' });
  await client.ft.alter('notes', { '$.tags[*]': { type: 'TAG', AS: 'tag' } });
  await client.ft.aliasAdd('current', 'notes');
  await client.ft.synUpdate('notes', 'boats', ['ferry', 'boat']);
  const note = { title: 'Painting the ferry', at: '10,50', tags: ['sea', 'work'] };
  await client.json.set('n:1', '$', note);
  found = await client.ft.search('current', 'paints boat @tag:{sea} @at:[10 50 1 km]');
  same([found.total, found.documents], [1, [{ id: 'n:1', value: note }]]);
  assert.match(await client.ft.explain('notes', 'fer*'), /PREFIX/);
  same((await client.ft.profileSearch('notes', 'ferry')).results.total, 1);
  same(await client.ft.configGet('DEFAULT_DIALECT'), { DEFAULT_DIALECT: '1' });
  await client.ft.dropIndex('notes', { DD: true });
  await client.close();
}
