// Uses redis-om with its default schema, which stores JSON, and with hashes.
import assert from 'node:assert/strict';
import { Client, EntityId, Repository, Schema } from 'redis-om';

const client = await new Client().open(process.env.REDIS_URL);
const fields = {
  artist: { type: 'string' },
  title: { type: 'text', sortable: true },
  year: { type: 'number', sortable: true },
  genres: { type: 'string[]' },
  live: { type: 'boolean' },
  released: { type: 'date' },
  studio: { type: 'point' },
};

for (const schema of [new Schema('album', fields), new Schema('record', fields, { dataStructure: 'HASH' })]) {
  const albums = new Repository(schema, client);
  await albums.createIndex();
  await albums.createIndex();
  const save = (artist, title, year, genres, longitude) => albums.save({
    artist, title, year, genres, live: year > 2000, released: new Date(Date.UTC(year, 0)), studio: { longitude, latitude: 50 },
  });
  const first = await save('The Ferry-Men', 'Painted Harbours', 1994, ['folk', 'sea shanty'], 10);
  await save('The Ferry-Men', 'Low Tide', 2003, ['folk'], 11);
  await save('Quince', 'Harbour Lights', 2011, ['jazz'], 20);

  const years = async (search) => (await search.sortAscending('year').return.all()).map((album) => album.year);
  const where = (field) => albums.search().where(field);
  assert.deepEqual(await years(albums.search()), [1994, 2003, 2011]);
  assert.deepEqual(await years(where('artist').equals('The Ferry-Men')), [1994, 2003]);
  assert.deepEqual(await years(where('title').matches('harbour')), [1994, 2011]);
  assert.deepEqual(await years(where('title').matchesExactly('harbour lights')), [2011]);
  assert.deepEqual(await years(where('title').matches('tida', { fuzzyMatching: true })), [2003]);
  assert.deepEqual(await years(where('genres').contains('sea shanty').or('year').greaterThan(2010)), [1994, 2011]);
  assert.deepEqual(await years(where('live').true().and('genres').does.not.contain('jazz')), [2003]);
  assert.deepEqual(await years(where('released').before(new Date(Date.UTC(2000, 0)))), [1994]);
  assert.deepEqual(await years(where('studio').inRadius((circle) => circle.origin(10, 50).radius(100).kilometers)), [1994, 2003]);
  assert.equal((await albums.search().sortDescending('title').return.first()).title, 'Painted Harbours');
  assert.deepEqual(await where('year').equals(1994).return.allIds(), [first[EntityId]]);

  await albums.remove(first[EntityId]);
  assert.equal(await albums.search().return.count(), 2);
  await albums.dropIndex();
}
await client.close();
