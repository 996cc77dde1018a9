import {badge, button, bytes, card, facts, fill, html, later, link, note, pager, row, show, stack, table} from '../dom.js';
import {checked, read, readEach} from '../server.js';
import {count, plain, size, span, typed} from '../text.js';
import {types} from '../values/types.js';

const pageKeys = 100, maxSteps = 200;

/** What the browser shows, which outlasts a visit to another view. */
const wanted = {pattern: '', type: '', /** @type {string|undefined} */ key: undefined};

/** Opens the browser at a key. @param {import('../server.js').Bytes} key */
export const keyLink = key => link(bytes(key), () => {
  wanted.key = key;
  location.hash = 'keys';
});

/** Opens the browser at the keys that start with a glob. */
export function browse(glob) {
  Object.assign(wanted, {pattern: plain(glob.replace(/\*?$/, '*')), type: '', key: undefined});
  location.hash = 'keys';
}

/** Scans in short steps until it has a page of keys, or has looked at its share of them. */
async function findKeys({pattern, type}, from, signal) {
  const text = typed(pattern), isGlob = /[*?[]/.test(text), found = new Set();
  const filters = [...text ? ['MATCH', isGlob ? text : text + '*'] : [], ...type ? ['TYPE', type] : []];
  if (text && !type && from === '0') { // A whole name is found at once, however many keys there are.
    const [exact] = await readEach([['TYPE', text]]);
    if (exact !== 'none' && !exact.error) found.add(text);
  }
  let cursor = from, steps = 0;
  do {
    const [[next, keys]] = await read(['SCAN', cursor, 'COUNT', filters.length && steps ? 1000 : pageKeys, ...filters]);
    keys.forEach(key => found.add(key));
    cursor = next;
  } while (cursor !== '0' && found.size < pageKeys / 2 && ++steps < maxSteps && !signal.aborted);
  return {keys: [...found].sort(), next: cursor !== '0' && cursor};
}

const typeBadge = type => badge(type.error ? 'no access' : types[type]?.name ?? type, type.error ? 'bad' : 'plain');

async function describe(key, reload) {
  const [type, ttl, memory, idle] = await readEach([['TYPE', key], ['PTTL', key], ['MEMORY', 'USAGE', key], ['OBJECT', 'IDLETIME', key]]);
  const heading = row(html('h2.grow', {}, bytes(key, 2000)), type !== 'none' && typeBadge(type), button('Reload', reload));
  if (checked(type) === 'none') return [heading, note('There is no such key in this database.')];
  const {view, length: [command, unit] = []} = types[type] ?? {};
  const [length] = command ? await readEach([[command, key]]) : [];
  // A page is to have about 256 KB, if the elements are of the average size.
  const page = Math.max(1, Math.min(100, Math.floor((256 << 10) * length / memory))) || 100;
  const known = reply => typeof reply === 'string';
  return [heading,
    facts([known(length) && [unit, count(length)], known(memory) && ['Memory', size(memory)],
      known(ttl) && ['Expires', ttl < 0 ? 'never' : 'in ' + span(ttl / 1000)], known(idle) && ['Idle', span(idle)]]),
    view ? later(async () => view({key, length: Number(checked(length)), memory: Number(memory), page})) : note('The console has no view of this type.')];
}

/** Up and Down go through the list. @param {KeyboardEvent} event */
function arrows(event) {
  const line = event.target.closest('tr'), to = {ArrowUp: line?.previousSibling, ArrowDown: line?.nextSibling}[event.key];
  if (!to) return;
  event.preventDefault();
  to.querySelector('button').focus();
}

/** @param {AbortSignal} signal */
export function keys(signal) {
  const list = stack(), value = html('section.card', {id: 'value'}, note('Choose a key.'));
  const open = key => {
    wanted.key = key;
    show(value, () => describe(key, () => open(key)));
  };
  const pattern = html('input', {id: 'pattern', 'aria-label': 'Prefix or pattern', placeholder: 'Prefix, or user:*:cart', spellcheck: false, value: wanted.pattern});
  const type = html('select', {'aria-label': 'Type', change: search},
    html('option', {value: ''}, 'Any type'), Object.entries(types).map(([value, {name}]) => html('option', {value}, name)));
  type.value = wanted.type;

  function search(event) {
    event?.preventDefault();
    const filter = {...Object.assign(wanted, {pattern: pattern.value, type: type.value})};
    fill(list, pager('0', async cursor => {
      const {keys, next} = await findKeys(filter, cursor, signal), kinds = await readEach(keys.map(key => ['TYPE', key]));
      return {next, content: html('div.scroll', {keydown: arrows}, table(['Key', '>Type'], keys.map((key, i) => [link(bytes(key), () => open(key)), typeBadge(kinds[i])]),
        next ? 'None so far. The next page looks further.' : 'No keys.'))};
    }));
  }

  search();
  if (wanted.key !== undefined) open(wanted.key);
  return html('div.split', {}, card('', html('form.row', {submit: search}, pattern, type, html('button', {}, 'Find')), list), value);
}
