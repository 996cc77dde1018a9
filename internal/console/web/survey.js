// Measures keys in the order of SCAN. That is the order of their hashes, so the first ones are a fair sample.

import {button, fill, note, problem, row} from './dom.js';
import {checked, read, readEach} from './server.js';
import {count} from './text.js';

const sampleKeys = 100_000, stepKeys = 1000, topKeys = 25;

/** Surveys a sample, and the rest if the user asks.
 * @param {AbortSignal} signal
 * @param {(key: string) => import('./server.js').Command} command gives a number for a key
 * @param {(key: string, n: number) => void} visit @param {() => void} draw is called as it goes */
export function surveyKeys(signal, command, visit, draw) {
  let cursor = '0', seen = 0, total = 0, limit = 0, done = false, refused = 0, refusal;
  const survey = {
    status: row(note('Scanning…')),
    /** @type {[key: string, n: number][]} */ top: [],
    /** What to multiply sums by, for all keys. */ scale: () => done ? 1 : Math.max(total / Math.max(seen, 1), 1),
  };

  async function step() {
    const [[next, keys]] = await read(['SCAN', cursor, 'COUNT', stepKeys]);
    const replies = await readEach(keys.map(command));
    replies.forEach((reply, i) => {
      if (reply?.error) [refused, refusal] = [refused + 1, reply];
      else if (reply !== null) {
        visit(keys[i], Number(reply));
        survey.top.push([keys[i], Number(reply)]);
      }
    });
    survey.top = survey.top.sort((a, b) => b[1] - a[1]).slice(0, topKeys);
    [cursor, seen, done] = [next, seen + keys.length, next === '0'];
    if (refused > 0 && refused === seen) checked(refusal);
  }

  function report(working) {
    const text = done ? `Measured all ${count(seen)} keys.` : `Measured ${count(seen)} of ${count(total)} keys. Sums are estimates, and single keys may be missed.`;
    fill(survey.status, note(text, refused > 0 && ` The server refused ${count(refused)} of them: ${refusal.error}`),
      !done && (working ? button('Pause', () => limit = 0) : button('Scan the rest', () => scan(Infinity))));
    draw();
  }

  async function scan(upTo) {
    if (seen < limit) return; // It is under way.
    limit = upTo;
    try {
      [total] = await read(['DBSIZE']);
      for (let drawn = 0; !done && seen < limit && !signal.aborted;) {
        await step();
        if (Date.now() - drawn < 700) continue;
        report(true);
        drawn = Date.now();
      }
      report(false);
    } catch (error) {
      fill(survey.status, problem(error), button('Try again', () => scan(upTo)));
    }
    limit = 0;
  }

  scan(sampleKeys);
  return survey;
}
