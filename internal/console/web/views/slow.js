import {bar, bytes, card, live, table} from '../dom.js';
import {read} from '../server.js';
import {micros, moment, plain} from '../text.js';

function render([entries]) {
  const longest = Math.max(...entries.map(entry => entry[2]));
  return table(['>When', '>Took', '>', 'Command', '>Client'], entries.map(([, time, took, args, address, name]) => [
    moment(1000 * time), micros(took), bar(took / longest), args.map(arg => [bytes(arg, 160), ' ']), plain(`${name} ${address}`),
  ]), 'No command has taken longer than slowlog-log-slower-than.');
}

/** @param {AbortSignal} signal */
export const slowLog = signal => card('Newest first', live(signal, () => read(['SLOWLOG', 'GET', 128]), render));
