// The view of each type, by what TYPE calls it. Its commands must be listed in reads.go.

import {array, hash, list, set, sortedSet, stream, string, suggestions, vectorSet} from './collections.js';
import {json} from './json.js';
import {bloom, countMin, cuckoo, digest, series, topK} from './measures.js';

/** @typedef {{key: import('../server.js').Bytes, length: number, memory: number, page: number}} Value page is how many elements to read at once. */
/** @typedef {(value: Value) => import('../dom.js').Child|Promise<import('../dom.js').Child>} View */

/** @type {Record<string, {name: string, view: View, length?: [command: string, unit: string]}>} */
export const types = {
  string: {name: 'string', view: string, length: ['STRLEN', 'Bytes']},
  hash: {name: 'hash', view: hash, length: ['HLEN', 'Fields']},
  list: {name: 'list', view: list, length: ['LLEN', 'Items']},
  set: {name: 'set', view: set, length: ['SCARD', 'Members']},
  zset: {name: 'sorted set', view: sortedSet, length: ['ZCARD', 'Members']},
  stream: {name: 'stream', view: stream, length: ['XLEN', 'Entries']},
  array: {name: 'array', view: array, length: ['ARCOUNT', 'Elements']},
  vectorset: {name: 'vector set', view: vectorSet, length: ['VCARD', 'Elements']},
  trietype0: {name: 'suggestions', view: suggestions, length: ['FT.SUGLEN', 'Suggestions']},
  'ReJSON-RL': {name: 'JSON', view: json},
  'TSDB-TYPE': {name: 'time series', view: series},
  'MBbloom--': {name: 'Bloom filter', view: bloom},
  MBbloomCF: {name: 'cuckoo filter', view: cuckoo},
  'CMSk-TYPE': {name: 'count-min', view: countMin},
  'TopK-TYPE': {name: 'Top-K', view: topK},
  'TDIS-TYPE': {name: 't-digest', view: digest},
};
