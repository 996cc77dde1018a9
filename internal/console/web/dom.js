// The parts that views are built from. Strings only ever become text nodes: the page's policy forbids parsing them as HTML.

import {sleep} from './server.js';
import {pieces, size} from './text.js';

/** @typedef {Node|string|number|false|null|undefined|Child[]} Child */

/** @param {Child[]} children */
const nodes = children => children.flat(Infinity).filter(child => child || child === 0);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...nodes(children));
  return element;
}

/** Makes an element. An attribute that is a function listens for the event of its name.
 * @param {string} selector a tag and classes, such as "p.note" @param {object} attributes @param {...Child} children */
export function html(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElement(tag), classes.length ? {class: classes.join(' '), ...attributes} : attributes, children);
}

export const svg = (tag, attributes, ...children) => build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
export const $ = selector => document.querySelector(selector);

/** Replaces an element's content, and keeps the keyboard's place in it. @param {Element} parent @param {...Child} children */
export function fill(parent, ...children) {
  const stops = () => [...parent.querySelectorAll('button, input, summary, [tabindex]')];
  const focused = stops().indexOf(document.activeElement);
  parent.replaceChildren(...nodes(children));
  if (focused >= 0) (stops()[focused] ?? stops().at(-1))?.focus({preventScroll: true});
}

export const stack = (...children) => html('div.stack', {}, children);
export const row = (...children) => html('div.row', {}, children);
export const note = (...children) => html('p.note', {}, children);
export const card = (title, ...children) => html('section.card', {}, title && html('h2', {}, title), children);
export const badge = (text, tone = 'plain') => html('span.badge.' + tone, {}, text);
export const button = (label, click, enabled = true) => html('button', {type: 'button', 'aria-disabled': !enabled, click: () => enabled && click()}, label);
export const link = (label, click) => html('button.link', {type: 'button', click}, label);
export const problem = error => html('p.problem', {role: 'alert'}, error.message);
export const hue = i => 'hue' + i % 6;

/** @param {([Child, Child]|false)[]} list of names and values */
export const facts = list => html('dl.facts', {}, list.filter(Boolean).map(([name, value]) => html('div', {}, html('dt', {}, name), html('dd', {}, value))));

/** Shows stored bytes. Escapes are marked, which tells them from text that looks like one.
 * @param {import('./server.js').Bytes} value @param {string} [kept] control characters that are not escaped */
export function bytes(value, limit = 400, kept) {
  return html('bdi.bytes', {dir: 'ltr'},
    pieces(value.slice(0, limit), kept).map((piece, i) => i % 2 ? html('span.escape', {}, piece) : piece),
    value === '' && html('span.note', {}, '(empty)'),
    value.length > limit && html('span.note', {}, `… ${size(value.length)} in all`));
}

/** @param {number} share from 0 to 1 */
export function bar(share) {
  const filled = html('span');
  filled.style.width = 100 * Math.min(Math.max(share || 0, 0), 1) + '%';
  return html('span.bar', {'aria-hidden': true}, filled);
}

/** @param {string[]} headings one that starts with ">" is of a narrow column, set to the right @param {Child[][]} rows */
export function table(headings, rows, otherwise = 'Nothing here.') {
  if (rows.length === 0) return note(otherwise);
  const line = (tag, cells) => html('tr', {}, cells.map((cell, i) => html(headings[i][0] === '>' ? tag + '.narrow' : tag, {}, cell)));
  return html('table', {}, html('thead', {}, line('th', headings.map(text => text.replace('>', '')))), html('tbody', {}, rows.map(cells => line('td', cells))));
}

const latest = new WeakMap();

/** Fills an element with what load gives, or with why it failed. A later call wins. @param {() => Promise<Child>} load */
export async function show(parent, load) {
  const loading = load().catch(problem);
  latest.set(parent, loading);
  const content = await loading;
  if (latest.get(parent) === loading) fill(parent, content);
}

/** Returns an element that load will fill. @param {() => Promise<Child>} load */
export function later(load) {
  const parent = stack(note('Loading…'));
  show(parent, load);
  return parent;
}

/** Returns an element that shows what ask gives, every other second until the signal. @param {AbortSignal} signal */
export function live(signal, ask, render) {
  const parent = stack(note('Loading…'));
  (async () => {
    for (let shown; !signal.aborted; await sleep(2000)) {
      try {
        const data = await ask(), text = JSON.stringify(data);
        if (text !== shown) fill(parent, render(data)); // Otherwise the user's selection stays.
        shown = text;
      } catch (error) {
        fill(parent, problem(error));
        shown = undefined;
      }
    }
  })();
  return parent;
}

/** Shows one page at a time.
 * @template Cursor @param {Cursor} first @param {(at: Cursor) => Promise<{content: Child, next?: Cursor|false}>} load */
export function pager(first, load, [back, forth] = ['Previous', 'Next']) {
  const parent = stack(note('Loading…'));
  const turn = trail => show(parent, async () => {
    const {content, next = false} = await load(trail.at(-1)).catch(error => ({content: problem(error)}));
    return [(trail.length > 1 || next !== false) && row(
      button(back, () => turn(trail.slice(0, -1)), trail.length > 1),
      button(forth, () => turn([...trail, next]), next !== false),
      note(`Page ${trail.length}`)), content];
  });
  turn([first]);
  return parent;
}

/** A box to type in, with the answer below it. @param {(text: string) => Promise<Child>} ask @param {string} [initial] asked at once */
export function question(label, ask, initial) {
  const input = html('input', {'aria-label': label, placeholder: label, spellcheck: false, value: initial ?? ''});
  const answer = initial === undefined ? stack() : later(() => ask(initial));
  const submit = event => {
    event.preventDefault();
    show(answer, () => ask(input.value));
  };
  return stack(html('form.row', {submit}, input, html('button', {}, 'Look up')), answer);
}
