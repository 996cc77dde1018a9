// The frame: views, the choice of server, and the keyboard.

import {$, fill, html} from './dom.js';
import {startPrompt} from './prompt.js';
import {place, post} from './server.js';
import {span} from './text.js';
import {groups} from './views/groups.js';
import {hotKeys} from './views/hot.js';
import {keys} from './views/keys.js';
import {memory} from './views/memory.js';
import {overview} from './views/overview.js';
import {slowLog} from './views/slow.js';
import {choose, info, moveTo, startWatching, watch} from './watch.js';

/** @type {[id: string, title: string, view: (signal: AbortSignal) => import('./dom.js').Child][]} A view works until its signal. */
const views = [
  ['overview', 'Overview', overview], ['memory', 'Memory', memory], ['hot', 'Hot keys', hotKeys],
  ['slow', 'Slow log', slowLog], ['keys', 'Keys', keys], ['groups', 'Groups', groups],
];
let leaving = new AbortController();

function showView() {
  const [id, title, view] = views.find(([id]) => '#' + id === location.hash) ?? views[0];
  leaving.abort();
  leaving = new AbortController();
  for (const a of $('nav').children) a.ariaCurrent = a.hash === '#' + id ? 'page' : null;
  fill($('h1'), title);
  fill($('main'), view(leaving.signal));
}

/** Leaves a list alone unless it has changed, as the user may have it open. */
function offer(select, values, chosen) {
  const options = [...new Set([...values, chosen].map(String))].sort((a, b) => a.localeCompare(b, 'en', {numeric: true}));
  if (options.join() !== Array.from(select.options, option => option.value).join()) fill(select, options.map(value => html('option', {}, value)));
  if (select.value !== String(chosen)) select.value = chosen;
}

function showHeader() {
  const now = info(), trouble = watch.trouble?.message ?? '';
  const product = now.redstart_version ? 'Redstart ' + now.redstart_version : 'Version ' + (now.valkey_version ?? now.redis_version);
  fill($('#about'), trouble ? 'What is shown may be out of date.' : now.role && `${product} · ${now.group_role ?? now.role.replace('slave', 'replica')} · up ${span(now.uptime_in_seconds)}`);
  if ($('#trouble').textContent !== trouble) fill($('#trouble'), trouble);
  offer($('#server'), [...watch.members.map(member => member.address), ...watch.cluster?.groups.flatMap(group => group.members) ?? []], place.address);
  offer($('#db'), [0, ...Object.keys(now).flatMap(name => name.match(/^db(\d+)$/)?.[1] ?? [])], place.db);
}

function switchTheme() {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.theme = root.theme = dark ? 'light' : 'dark';
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  if (event.key === 'Escape') return $('main').focus();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches('input, select')) return;
  const view = views[event.key - 1];
  if (view) {
    location.hash = view[0];
    $('main').focus();
  } else if (event.key === '/') $('#line').focus();
  else if (event.key === 't') switchTheme();
  else return;
  event.preventDefault();
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
const {home, known} = await (await post('start', {})).json();
fill($('nav'), views.map(([id, title], i) => html('a', {href: '#' + id, 'aria-keyshortcuts': i + 1}, title, html('kbd', {}, i + 1))));
$('#theme').addEventListener('click', switchTheme);
$('#server').addEventListener('change', event => choose(event.target.value));
$('#db').addEventListener('change', event => moveTo(place.address, Number(event.target.value)));
addEventListener('keydown', shortcut);
addEventListener('hashchange', showView);
watch.addEventListener('sample', showHeader);
watch.addEventListener('place', showHeader);
watch.addEventListener('place', showView);
startPrompt();
moveTo(home.address, home.db);
startWatching(known);
