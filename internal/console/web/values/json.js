// A document as a tree. A small one is read whole, and a large one a page of children at a time, as they are opened.

import {bytes, html, note, pager, question} from '../dom.js';
import {read} from '../server.js';
import {count, decode, encode, size} from '../text.js';

const wholeBytes = 32 << 10, pageChildren = 50, maxNames = 100_000, maxString = 16 << 10;
const lengthCommands = {array: 'JSON.ARRLEN', object: 'JSON.OBJLEN', string: 'JSON.STRLEN'};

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

/** Shows parts of a large document, with commands whose cost does not depend on what those parts hold.
 * @param {[name: string, path: string][]} places */
async function parts(key, places, levels) {
  const types = await read(...places.map(([, path]) => ['JSON.TYPE', key, path]));
  const ask = async commandFor => {
    const commands = places.map(([, path], i) => types[i].length === 1 && commandFor(i) && [commandFor(i), key, path]);
    const replies = await read(...commands.filter(Boolean));
    return commands.map(command => command && replies.shift());
  };
  const lengths = (await ask(i => lengthCommands[types[i][0]])).map(reply => Number(reply?.[0] ?? 0));
  const scalars = await ask(i => !['array', 'object'].includes(types[i][0]) && lengths[i] <= maxString && 'JSON.GET');
  return places.map(([name, path], i) => {
    const [type] = types[i];
    if (types[i].length !== 1) return leaf(name, html('span.note', {}, `${count(types[i].length)} matches. In a large document, type a path that has one.`));
    if (scalars[i]) return matches(name, scalars[i], 0);
    return type === 'string' ? leaf(name, html('span.note', {}, `a string of ${size(lengths[i])}`)) : large(key, name, path, type === 'array', lengths[i], levels);
  });
}

function large(key, name, path, isArray, length, levels) {
  let names;
  return branch(name, isArray, length, levels > 0, async (first, end) => {
    if (isArray) return parts(key, Array.from({length: end - first}, (_, i) => [String(first + i), `${path}[${first + i}]`]), 0);
    if (length > maxNames) return note('JSON.OBJKEYS has no pages, and these names are too many. Type the path of a member above.');
    names ??= (await read(['JSON.OBJKEYS', key, path]))[0][0];
    return parts(key, names.slice(first, end).map(name => [name, `${path}["${name.replace(/["\\]/g, '\\$&')}"]`]), 0);
  });
}

/** Shows a reply of JSON.GET, which is an array of what the path matches. */
function matches(name, reply, levels) {
  const found = parse(reply ?? '[]');
  return whole(name, found.children.length === 1 ? found.children[0][1] : found, levels);
}

/** @type {import('./types.js').View} */
export const json = ({key, memory}) => question('A path, such as $.items[0]', async text => {
  const path = encode(text || '$');
  if (path[0] !== '$') return note('A path starts with $.');
  return html('div.tree', {}, memory <= wholeBytes ? matches(path, (await read(['JSON.GET', key, path]))[0], 2) : await parts(key, [[path, path]], 1));
}, '$');
