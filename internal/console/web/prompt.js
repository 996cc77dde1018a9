// The prompt: the only part of the page that can change anything.

import {$, fill, html} from './dom.js';
import {post} from './server.js';
import {watch} from './watch.js';

const keptEntries = 100, keptCharacters = 100_000;
const input = $('#line'), transcript = $('#transcript');
/** It is never stored, as lines may hold passwords. */
const history = [];
let recalled = 0;
/** @type {AbortController|undefined} */
let running;
let assisting = new AbortController();

/** Puts a command in the prompt, for the user to run. */
export function propose(line) {
  input.value = line;
  input.focus();
  assist();
}

/** Shows the label and the hint. @returns {Promise<string[]>} the endings of the last word */
async function assist() {
  const line = input.value;
  fill($('#hint'));
  assisting.abort();
  assisting = new AbortController();
  if (running) return [];
  const help = await post('assist', {line}, assisting.signal).then(response => response.json()).catch(() => undefined);
  if (!help || line !== input.value) return [];
  fill($('#label'), help.label.trim());
  if (input.scrollLeft === 0) fill($('#hint'), html('span', {}, line), help.hint);
  return help.endings ?? [];
}

/** Adds an entry to the transcript, and returns a function that appends to it. */
function record(heading) {
  const output = html('pre');
  transcript.append(html('div', {}, html('b', {}, heading), output));
  if (transcript.children.length > keptEntries) transcript.firstChild.remove();
  transcript.hidden = false;
  let text = '';
  return more => {
    text += more;
    if (text.length > keptCharacters) text = '(Only the end is shown.)\n' + text.slice(-keptCharacters);
    output.textContent = text;
    transcript.scrollTop = transcript.scrollHeight;
  };
}

async function complete() {
  const endings = await assist();
  if (endings.length === 0) return;
  let shared = endings[0];
  while (!endings.every(ending => ending.startsWith(shared))) shared = shared.slice(0, -1);
  if (shared) propose(input.value + shared);
  else record('')(endings.map(ending => input.value.split(' ').at(-1) + ending).join(' '));
}

async function run(line) {
  // Passwords stay off the screen.
  const print = record(`${$('#label').textContent} ${line.replace(/\b(auth2?|setuser|requirepass|masterauth|group-secret)\s.*/i, '$1 …')}`);
  print('');
  running = new AbortController();
  $('#stop').hidden = false;
  try {
    const reader = (await post('run', {line}, running.signal)).body.pipeThrough(new TextDecoderStream()).getReader();
    for (let part = await reader.read(); !part.done; part = await reader.read()) print(part.value);
  } catch (error) {
    print(running.signal.aborted ? 'Stopped, by closing the connection. That ends any transaction.' : error.message);
  }
  running = undefined;
  $('#stop').hidden = true;
  assist();
}

/** @param {SubmitEvent} event */
function submit(event) {
  event.preventDefault();
  const line = input.value;
  if (running || !line.trim()) return;
  recalled = history.push(line);
  input.value = '';
  fill($('#hint'));
  if (line.trim().toLowerCase() === 'clear') fill(transcript);
  else run(line);
}

/** @param {KeyboardEvent} event */
function edit(event) {
  const step = {ArrowUp: -1, ArrowDown: 1}[event.key];
  if (step) {
    recalled = Math.min(Math.max(recalled + step, 0), history.length);
    propose(history[recalled] ?? '');
  } else if (event.key === 'Tab' && !event.shiftKey && input.value) complete();
  else if (event.key === 'c' && event.ctrlKey && running) running.abort();
  else return;
  event.preventDefault();
}

export function startPrompt() {
  $('footer form').addEventListener('submit', submit);
  $('#stop').addEventListener('click', () => running?.abort());
  input.addEventListener('input', assist);
  input.addEventListener('keydown', edit);
  input.addEventListener('focus', () => transcript.hidden = !transcript.firstChild);
  $('footer').addEventListener('keydown', event => event.key === 'Escape' && (transcript.hidden = true));
  addEventListener('hashchange', () => transcript.hidden = true);
  watch.addEventListener('place', assist);
}
