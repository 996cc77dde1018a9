// Views of time series and sketches.

import {lineChart} from '../charts.js';
import {bar, bytes, facts, note, pager, question, table} from '../dom.js';
import {fields, pairs, read} from '../server.js';
import {count, moment, percent, span, typed} from '../text.js';

/** @typedef {import('./types.js').View} View */

const plottedSamples = 1000, listedSamples = 20, maxTopK = 5000;
const number = n => String(Number(Number(n).toPrecision(6)));

/** @type {View} */
export async function series({key}) {
  const about = fields((await read(['TS.INFO', key]))[0]);
  return [
    facts([['Samples', count(about.totalSamples)], ['Retention', +about.retentionTime ? span(about.retentionTime / 1000) : 'for ever'],
      about.sourceKey !== null && ['Compacted from', bytes(about.sourceKey)],
      ...about.rules.map(([target, bucket, aggregator]) => [`${aggregator} of ${count(bucket)} ms into`, bytes(target)]),
      ...about.labels.map(([name, value]) => [bytes(name), bytes(value)])]),
    pager('+', async newest => {
      const [found] = await read(['TS.REVRANGE', key, '-', newest, 'COUNT', plottedSamples + 1]), samples = found.slice(0, plottedSamples);
      return {next: found[plottedSamples]?.[0], content: [
        samples.length > 0 && lineChart([samples.map(sample => sample.map(Number)).reverse()], {label: 'The samples', x: moment, y: number, fit: true}),
        table(['Newest samples', '>Timestamp', '>Value'], samples.slice(0, listedSamples).map(([time, value]) => [moment(time), time, value]), 'No samples.'),
      ]};
    }, ['Newer', 'Older']),
  ];
}

const describe = about => facts(Object.entries(about).map(([name, value]) => [name[0].toUpperCase() + name.slice(1), /^\d+$/.test(value) ? count(value) : value ?? 'none']));

/** A sketch cannot list its items, but it can be asked about one. @returns {View} */
const probed = (infoCommand, command, word) => async ({key}) => [
  describe(fields((await read([infoCommand, key]))[0])),
  question('An item', async item => word(String((await read([command, key, typed(item)]))[0]))),
];

export const bloom = probed('BF.INFO', 'BF.EXISTS', found => found === '1' ? 'It has probably been added.' : 'It has not been added.');
export const cuckoo = probed('CF.INFO', 'CF.COUNT', times => times === '0' ? 'It is not there.' : `It is probably there, with a count of ${count(times)}.`);
export const countMin = probed('CMS.INFO', 'CMS.QUERY', times => `Its count is at most ${count(times)}.`);

/** @type {View} */
export async function topK({key}) {
  const about = fields((await read(['TOPK.INFO', key]))[0]);
  if (about.k > maxTopK) return [describe(about), note('TOPK.LIST has no pages, and this list is long. Run it at the prompt.')];
  const top = pairs((await read(['TOPK.LIST', key, 'WITHCOUNT']))[0]);
  return [describe(about), table(['>Rank', 'Item', '>Count', '>'], top.map(([item, n], i) => [i + 1, bytes(item), count(n), bar(n / top[0][1])]))];
}

/** @type {View} */
export async function digest({key}) {
  const shares = Array.from({length: 101}, (_, i) => i / 100);
  const [about, values] = await read(['TDIGEST.INFO', key], ['TDIGEST.QUANTILE', key, ...shares]);
  return [
    facts([['Observations', count(fields(about).Observations)], ['Compression', fields(about).Compression],
      ...[['Minimum', 0], ['Median', 50], ['p90', 90], ['p99', 99], ['Maximum', 100]].map(([name, i]) => [name, number(values[i])])]),
    lineChart([shares.map((share, i) => [share, Number(values[i])])], {label: 'The quantiles', x: percent, y: number, fit: true}),
  ];
}
