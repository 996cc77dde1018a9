// Asks the server for its figures every second, and follows its group's leader.

import {checked, fields, pairs, parseList, place, readEach, sleep} from './server.js';

const keptSamples = 300;
/** What the console itself keeps asking, which would drown the latency of a quiet server. */
const ownCommands = /^(info|latency|slowlog|hotkeys|group|cluster)(\||$)/;

/** @typedef {{time: number, info: Record<string, string>, calls: Map<number, number>}} Sample calls is by the upper bound of their microseconds. */

/** It announces "sample" after each attempt, and "place" when the views must start afresh. */
export const watch = Object.assign(new EventTarget(), {
  /** @type {Sample[]} */ samples: [],
  /** @type {Record<string, any>[]} of GROUP MEMBERS */ members: [],
  /** @type {Record<string, any>|undefined} of CLUSTER STATUS */ cluster: undefined,
  /** @type {Record<string, Error>} why a command is not answered, by its name */ refusals: {},
  /** @type {{time: number, leader: string}[]} */ elections: [],
  /** @type {Error|undefined} */ trouble: undefined,
  follows: true,
});

/** @returns {Record<string, string>} */
export const info = () => watch.samples.at(-1)?.info ?? {};

export function moveTo(address, db = place.db) {
  if (address !== place.address) Object.assign(watch, {samples: [], refusals: {}});
  Object.assign(place, {address, db});
  watch.dispatchEvent(new Event('place'));
}

/** Goes where the user wants. A leader is followed from then on, and any other member is kept. */
export function choose(address) {
  const ownGroup = watch.members.some(member => member.address === address);
  const leaders = [...watch.members.filter(member => member.role === 'leader').map(member => member.address), ...watch.cluster?.groups.map(group => group.members[0]) ?? []];
  watch.follows = leaders.includes(address);
  if (!ownGroup) Object.assign(watch, {members: [], elections: []});
  moveTo(address);
}

function countCalls(histograms) {
  const calls = new Map();
  for (const [name, histogram] of pairs(histograms)) {
    if (ownCommands.test(name)) continue;
    let below = 0;
    for (const [bound, upTo] of pairs(fields(histogram).histogram_usec)) {
      calls.set(+bound, (calls.get(+bound) ?? 0) + (upTo - below));
      below = +upTo;
    }
  }
  return calls;
}

/** Reads what the page can do without. A refused right is asked for once a minute, to spare the ACL log. */
async function optional(command, address) {
  const refusal = watch.refusals[command[0]];
  if (refusal?.until > Date.now()) return undefined;
  const [reply] = await readEach([command], address);
  try {
    delete watch.refusals[command[0]];
    return checked(reply);
  } catch (error) {
    watch.refusals[command[0]] = Object.assign(error, {until: reply.error.startsWith('NOPERM') ? Date.now() + 60_000 : 0});
    return undefined;
  }
}

const infoOf = async address => parseList(checked((await readEach([['INFO']], address))[0]), '\r\n', ':');

async function sample(address) {
  const info = await infoOf(address), time = Date.now();
  const histograms = await optional(['LATENCY', 'HISTOGRAM'], address);
  const members = info.group_id && await optional(['GROUP', 'MEMBERS'], address);
  if (address !== place.address) return;
  watch.samples = [...watch.samples.slice(1 - keptSamples), {time, info, calls: countCalls(histograms ?? [])}];
  watch.members = members?.map(fields) ?? [];
  if (info.group_leader && info.group_leader !== watch.elections.at(-1)?.leader) {
    watch.elections = [...watch.elections.slice(-19), {time, leader: info.group_leader}];
  }
}

/** Moves to the first of some servers that answers. Behind a tunnel, none may. */
async function tryOthers(from, addresses) {
  const answering = addresses.filter(address => address !== from).map(address => infoOf(address).then(() => address));
  const found = await Promise.any(answering).catch(() => undefined);
  if (found && watch.follows && place.address === from) moveTo(found);
}

/** This has its own pace, as it waits for groups that are down. */
async function watchCluster() {
  for (; ; await sleep(1000)) {
    if (info().cluster_enabled !== '1') continue;
    const reply = await optional(['CLUSTER', 'STATUS'], place.address).catch(() => undefined);
    if (reply) watch.cluster = {...fields(reply), groups: fields(reply).groups.map(fields)};
  }
}

/** @param {string[]} known the servers to try if the first has gone before it named its group */
export async function startWatching(known) {
  watchCluster();
  let search;
  for (; ; await sleep(1000)) {
    const address = place.address;
    let others = [];
    try {
      await sample(address);
      watch.trouble = undefined;
      known = [];
      if (info().group_role !== 'leader' && info().group_leader) others = [info().group_leader];
    } catch (error) {
      if (address === place.address) watch.trouble = error;
      others = [...known, ...watch.members.map(member => member.address)];
    }
    watch.dispatchEvent(new Event('sample'));
    if (watch.follows && others.length > 0) search ??= tryOthers(address, others).finally(() => search = undefined);
  }
}
