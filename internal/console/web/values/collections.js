// Views of strings, and of the types that have elements. Each reads one page at a time.

import {badge, bar, button, bytes, facts, fill, html, link, note, pager, question, row, show, stack, table} from '../dom.js';
import {fields, pairs, read, readEach} from '../server.js';
import {count, hex, moment, pieces, typed} from '../text.js';

/** @typedef {import('./types.js').View} View */

const stringPage = 4096, lastArrayIndex = 2n ** 64n - 2n;

/** Pages by position. @param {(first: number, last: number) => Promise<import('../dom.js').Child>} load */
const byPosition = (length, page, load) => pager(0, async first => ({content: await load(first, first + page - 1), next: first + page < length && first + page}));

/** Pages with a command like SCAN. */
const byCursor = (command, {key, page}, render) => pager('0', async cursor => {
  const [[next, elements]] = await read([command, key, cursor, 'COUNT', page]);
  return {content: render(elements), next: next !== '0' && next};
});

function hexDump(text, offset) {
  return html('pre', {}, (text.match(/[^]{1,16}/g) ?? []).map((line, i) =>
    `${(offset + 16 * i).toString(16).padStart(8, '0')}  ${Array.from(line, hex).join(' ').padEnd(47)}  ${line.replace(/[^ -~]/g, '.')}\n`).join(''));
}

/** @type {View} */
export const string = ({key, length}) => byPosition(length, stringPage, async (first, last) => {
  const [text] = await read(['GETRANGE', key, first, last]), body = stack();
  const draw = asHex => fill(body,
    row(button(asHex ? 'Show as text' : 'Show as hexadecimal', () => draw(!asHex)), first === 0 && text.startsWith('HYLL') && note('This looks like a HyperLogLog.')),
    asHex ? hexDump(text, first) : bytes(text, stringPage, '\n\t'));
  draw(pieces(text, '\r\n\t').join('').length > 2 * text.length);
  return body;
});

/** @type {View} */
export const hash = value => byCursor('HSCAN', value, found => table(['Field', 'Value'], pairs(found).map(([field, text]) => [bytes(field), bytes(text, 2000)])));

/** @type {View} */
export const set = value => byCursor('SSCAN', value, found => table(['Member'], found.map(member => [bytes(member, 2000)])));

/** @type {View} */
export const list = ({key, length, page}) => byPosition(length, page, async (first, last) => {
  const [items] = await read(['LRANGE', key, first, last]);
  return table(['>Index', 'Item'], items.map((item, i) => [count(first + i), bytes(item, 2000)]));
});

/** @type {View} */
export const sortedSet = ({key, length, page}) => byPosition(length, page, async (first, last) => {
  const [[, best], ranked] = await read(['ZREVRANGE', key, 0, 0, 'WITHSCORES'], ['ZREVRANGE', key, first, last, 'WITHSCORES']);
  return table(['>Rank', 'Member', '>Score', '>'], pairs(ranked).map(([member, score], i) => [count(first + i + 1), bytes(member), score, best > 0 && bar(score / best)]));
});

/** @type {View} */
export const array = ({key, page}) => pager('0', async first => {
  const [found] = await read(['ARSCAN', key, first, String(lastArrayIndex), 'LIMIT', page + 1]);
  return {content: table(['>Index', 'Element'], found.slice(0, page).map(([index, text]) => [index, bytes(text, 2000)])), next: found[page]?.[0]};
});

/** @type {View} */
export async function stream({key, page}) {
  const groups = (await read(['XINFO', 'GROUPS', key]))[0].map(fields), shown = 200;
  return [
    table(['Group', '>Consumers', '>Pending', '>Last delivered', '>Lag'], groups.slice(0, shown).map(group => [
      bytes(group.name), count(group.consumers), count(group.pending), group['last-delivered-id'],
      group.lag === null ? 'unknown' : badge(count(group.lag), group.lag === '0' ? 'good' : 'bad'),
    ]), 'No consumer groups.'),
    groups.length > shown && note(`And ${count(groups.length - shown)} more groups.`),
    pager('+', async newest => {
      const [entries] = await read(['XREVRANGE', key, newest, '-', 'COUNT', page + 1]);
      return {next: entries[page]?.[0], content: table(['>Entry', 'Fields'], entries.slice(0, page).map(([id, values]) => [
        html('span', {title: moment(id.split('-')[0])}, id),
        [pairs(values).slice(0, 50).map(([name, text]) => [html('span.note', {}, bytes(name)), ' ', bytes(text), ' ']), values.length > 100 && '…'],
      ]))};
    }, ['Newer', 'Older']),
  ];
}

/** @type {View} */
export async function vectorSet({key, page}) {
  const about = fields((await read(['VINFO', key]))[0]), near = stack();
  const elementLink = element => link(bytes(element), () => show(near, async () => {
    const [vector, similar] = await read(['VEMB', key, element], ['VSIM', key, 'ELE', element, 'WITHSCORES', 'COUNT', 10]);
    return [html('h2', {}, 'Nearest to ', bytes(element)),
      note(`[${vector.slice(0, 12).map(x => Number(x).toPrecision(3)).join(', ')}${vector.length > 12 ? ', …' : ''}]`),
      table(['Element', '>Similarity', '>'], pairs(similar).map(([other, score]) => [elementLink(other), Number(score).toFixed(4), bar(score)]))];
  }));
  return [
    facts([['Dimensions', about['vector-dim']], ['Quantisation', about['quant-type']], ['Links', about['hnsw-m']]]), near,
    pager('-', async first => {
      const [found] = await read(['VRANGE', key, first, '+', page + 1]), elements = found.slice(0, page);
      const attributes = await readEach(elements.map(element => ['VGETATTR', key, element]));
      return {next: found.length > page && '[' + found[page],
        content: table(['Element', 'Attributes'], elements.map((element, i) => [elementLink(element), typeof attributes[i] === 'string' && bytes(attributes[i])]))};
    }),
  ];
}

/** @type {View} */
export const suggestions = ({key}) => question('A prefix to complete', async prefix => {
  const [found] = await read(['FT.SUGGET', key, typed(prefix), 'MAX', 20, 'WITHSCORES']);
  return table(['Suggestion', '>Score'], pairs(found ?? []).map(([text, score]) => [bytes(text), Number(score).toPrecision(4)]));
}, '');
