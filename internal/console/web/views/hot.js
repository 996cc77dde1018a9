import {bar, button, card, fill, html, live, note, row, stack, table} from '../dom.js';
import {propose} from '../prompt.js';
import {fields, pairs, read} from '../server.js';
import {surveyKeys} from '../survey.js';
import {count, micros, moment, size, span} from '../text.js';
import {info, watch} from '../watch.js';
import {keyLink} from './keys.js';

const start = 'HOTKEYS START METRICS 2 CPU NET COUNT 20 DURATION 60';

/** @param {[string, string|number][]} top */
const ranking = (heading, top, format) => table(['Key', '>' + heading, '>'], top.map(([key, n]) => [keyLink(key), format(n), bar(n / top[0][1])]), 'No key has been used.');

function tracked(reply) {
  const offer = button('Put HOTKEYS START in the prompt', () => propose(start));
  if (!reply) return card('Nothing is being tracked', note('The server can track which keys cost the most. The console starts nothing by itself.'), row(offer));
  const session = fields(reply[0]), active = session['tracking-active'] === '1';
  return [
    row(note(`${active ? 'Tracking since' : 'Tracking has ended. It began at'} ${moment(session['collection-start-time-unix-ms'])}, for ${span(session['collection-duration-ms'] / 1000)}.`), !active && offer),
    html('div.grid', {},
      session['by-cpu-time-us'] && card('By time', ranking('Time', pairs(session['by-cpu-time-us']), micros)),
      session['by-net-bytes'] && card('By traffic', ranking('Bytes', pairs(session['by-net-bytes']), size))),
  ];
}

/** @param {AbortSignal} signal */
function byFrequency(signal) {
  const list = stack();
  const survey = surveyKeys(signal, key => ['OBJECT', 'FREQ', key], () => {}, () => fill(list, ranking('Counter', survey.top, count)));
  return card('By the counters of the LFU policy, which are logarithmic', survey.status, list);
}

/** @param {AbortSignal} signal */
export function hotKeys(signal) {
  const counters = stack();
  const addCounters = () => !counters.firstChild && info().maxmemory_policy?.includes('lfu') && fill(counters, byFrequency(signal));
  addCounters();
  watch.addEventListener('sample', addCounters, {signal});
  return [live(signal, async () => (await read(['HOTKEYS', 'GET']))[0], tracked), counters];
}
