// A document as a tree. Small parts are read whole, and large ones a page of children at a time, when they are opened.

import {bytes, html, later, note, pager, question} from '../dom.js';
import {read} from '../server.js';
import {count, decode, encode, size} from '../text.js';

const wholeBytes = 32 << 10, pageChildren = 50, maxNames = 100_000;

/** @typedef {{source: string}|{isArray: boolean, children: [name: string, value: Parsed][]}} Parsed */

const unquote = token => encode(JSON.parse(decode(token)));

/** JSON.parse would round long numbers, and reorder names that are numbers. @returns {Parsed} */
function parse(text) {
  const tokens = text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}"]+/g);
  let at = 0;
  const value = () => {
    const source = tokens[at++], isArray = source === '[', children = [];
    if (!isArray && source !== '{') return {source};
    while (tokens[at] !== (isArray ? ']' : '}')) children.push([isArray ? String(children.length) : unquote(tokens[at++]), value()]);
    at++;
    return {isArray, children};
  };
  return value();
}

const leaf = (name, content) => html('div', {}, bytes(name), ': ', content);

/** @param {(first: number, end: number) => Promise<import('../dom.js').Child>} load gives some of the children */
function branch(name, isArray, length, open, load) {
  const toggle = () => details.children.length === 1 && details.append(pager(0, async first => {
    const end = Math.min(first + pageChildren, length);
    return {content: await load(first, end), next: end < length && end};
  }));
  const summary = html('summary', {}, bytes(name), ' ', html('span.note', {}, isArray ? `[${count(length)}]` : `{${count(length)}}`));
  const details = html('details', {toggle}, summary);
  details.open = open;
  return details;
}

/** @param {Parsed} value @param {number} levels how many to open */
function whole(name, value, levels) {
  if (value.children) {
    return branch(name, value.isArray, value.children.length, levels > 0, async (first, end) => value.children.slice(first, end).map(child => whole(...child, levels - 1)));
  }
  return leaf(name, value.source[0] === '"' ? html('span.scalar.hue2', {}, bytes(`"${unquote(value.source)}"`, 2000)) : html('span.scalar.hue1', {}, value.source));
}

/** Shows the first match of each path. @param {[name: string, path: string][]} places */
async function parts(key, places, levels) {
  const sizes = await read(...places.map(([, path]) => ['JSON.DEBUG', 'MEMORY', key, path]));
  const isSmall = sizes.map(found => found.reduce((sum, bytes) => sum + Number(bytes), 0) <= wholeBytes);
  const replies = await read(...places.map(([, path], i) => [isSmall[i] ? 'JSON.GET' : 'JSON.TYPE', key, path]));
  return places.map(([name, path], i) => {
    if (sizes[i].length === 0) return leaf(name, html('span.note', {}, 'nothing is there'));
    if (sizes[i].length > 1) return isSmall[i] ? whole(name, parse(replies[i]), levels) : leaf(name, html('span.note', {}, 'too much matches'));
    if (isSmall[i]) return whole(name, parse(replies[i]).children[0][1], levels);
    const [type] = replies[i];
    return type === 'string' ? leaf(name, html('span.note', {}, `a string of ${size(sizes[i][0])}`)) : later(() => large(key, name, path, type === 'array', levels));
  });
}

async function large(key, name, path, isArray, levels) {
  const [[length]] = await read([isArray ? 'JSON.ARRLEN' : 'JSON.OBJLEN', key, path]);
  let names;
  return branch(name, isArray, Number(length), levels > 0, async (first, end) => {
    if (isArray) return parts(key, Array.from({length: end - first}, (_, i) => [String(first + i), `${path}[${first + i}]`]), 0);
    if (length > maxNames) return note('JSON.OBJKEYS has no pages, and these names are too many. Type the path of a member above.');
    names ??= (await read(['JSON.OBJKEYS', key, path]))[0][0];
    return parts(key, names.slice(first, end).map(name => [name, `${path}["${name.replace(/["\\]/g, '\\$&')}"]`]), 0);
  });
}

/** @type {import('./types.js').View} */
export const json = ({key}) => question('A path, such as $.items[0]', async text => {
  const path = encode(text || '$');
  return path[0] === '$' ? html('div.tree', {}, await parts(key, [[path, path]], 2)) : note('A path starts with $.');
}, '$');
