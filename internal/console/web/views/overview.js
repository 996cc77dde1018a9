import {lineChart} from '../charts.js';
import {card, facts, fill, html, hue, note, row, stack} from '../dom.js';
import {parseList} from '../server.js';
import {amount, clock, count, micros, percent, size} from '../text.js';
import {info, watch} from '../watch.js';

/** @typedef {import('../watch.js').Sample} Sample */
/** @typedef {(now: Sample, before: Sample) => number} Measure */

/** How much a counter grew. After a restart or a reset that is not known. */
const growth = (field, now, before) => now.info[field] - before.info[field] >= 0 ? now.info[field] - before.info[field] : NaN;

/** @returns {Measure} */
const level = field => now => Number(now.info[field]);

/** @returns {Measure} */
const rate = field => (now, before) => 1000 * growth(field, now, before) / (now.time - before.time);

/** @type {Measure} */
function hitRate(now, before) {
  const hits = growth('keyspace_hits', now, before);
  return hits / (hits + growth('keyspace_misses', now, before));
}

/** The bound of the bucket that holds a percentile of the calls between two samples. @returns {Measure} */
const percentile = share => (now, before) => {
  const buckets = Array.from(now.calls, ([bound, calls]) => [bound, calls - (before.calls.get(bound) ?? 0)]).sort((a, b) => a[0] - b[0]);
  let left = share * buckets.reduce((sum, [, calls]) => sum + calls, 0);
  return left > 0 ? buckets.find(([, calls]) => (left -= calls) <= 0)?.[0] ?? NaN : NaN;
};

/** A master's replicas, and how far each is behind. @param {Record<string, string>} info */
export const replicas = info => Object.keys(info).filter(name => /^slave\d+$/.test(name)).map(name => parseList(info[name], ',', '='))
  .map(replica => ({...replica, behind: Math.max(info.master_repl_offset - replica.offset, 0)}));

/** @type {Measure} */
function lag({info}) {
  if (info.role === 'master') return Math.max(...replicas(info).map(replica => replica.behind));
  return info.group_id ? info.group_committed_entry - info.group_applied_entry : info.slave_read_repl_offset - info.slave_repl_offset;
}

/** @param {Record<string, Measure>} measures by name; the first is the headline */
function panel(title, measures, y, {otherwise = 'Nothing to measure in the last second.', ...options}) {
  const {samples} = watch, names = Object.keys(measures);
  const lines = Object.values(measures).map(measure => samples.map((now, i) => [now.time, measure(now, samples[i - 1] ?? now)]));
  const last = lines.map(line => line.at(-1)[1]), from = Math.min(samples[0].time, samples.at(-1).time - 30_000);
  return card(title,
    Number.isFinite(last[0])
      ? row(html('span.figure', {}, y(last[0])), names.map((name, i) => html('span.legend.' + hue(options.firstHue + i), {}, name, i > 0 && ' ' + y(last[i]))))
      : row(html('span.figure', {}, '–'), note(otherwise)),
    lineChart(lines, {label: title, x: clock, y, from, ...options}));
}

function render() {
  const now = info();
  if (!now.role) return note('No figures yet.');
  const keys = Object.keys(now).filter(name => /^db\d+$/.test(name)).reduce((sum, name) => sum + Number(parseList(now[name], ',', '=').keys), 0);
  const saves = ['rdb_last_bgsave_status', 'aof_last_write_status', 'disk_status'].every(field => (now[field] ?? 'ok') === 'ok');
  return [
    card('', facts([
      ['Keys', count(keys)], ['Memory limit', +now.maxmemory ? size(now.maxmemory) : 'none'], ['Policy', now.maxmemory_policy],
      ['Evicted', count(now.evicted_keys)], ['Expired', count(now.expired_keys)], ['Error replies', count(now.total_error_replies)],
      ['Journal', now.aof_enabled === '1' || now.group_id ? 'on' : 'off'], ['Disk', saves ? 'ok' : 'failing'],
    ])),
    html('div.grid', {},
      panel('Throughput', {'commands a second': rate('total_commands_processed')}, amount, {firstHue: 0}),
      panel('Latency, at most', {p99: percentile(0.99), p50: percentile(0.5), 'p99.9': percentile(0.999)}, micros, {firstHue: 1, otherwise: watch.refusals.LATENCY?.message}),
      panel('Memory', {used: level('used_memory'), resident: level('used_memory_rss')}, size, {firstHue: 3, base: 1024}),
      panel('Hit rate', {'of lookups': hitRate}, percent, {firstHue: 2, top: 1}),
      panel('Clients', {connected: level('connected_clients'), blocked: level('blocked_clients')}, amount, {firstHue: 4}),
      panel('Replication lag', {[now.group_id ? 'entries of the log' : 'behind']: lag}, now.group_id ? amount : size,
        {firstHue: 5, base: now.group_id ? 1000 : 1024, otherwise: now.role === 'master' ? 'No replicas.' : 'Its master knows.'})),
  ];
}

/** @param {AbortSignal} signal */
export function overview(signal) {
  const root = stack(render());
  watch.addEventListener('sample', () => fill(root, render()), {signal});
  return root;
}
