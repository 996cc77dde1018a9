import {badge, card, facts, fill, html, hue, link, note, problem, stack, svg, table} from '../dom.js';
import {clock, count, size} from '../text.js';
import {choose, info, watch} from '../watch.js';
import {replicas} from './overview.js';

const slots = 16384;
const serverLink = address => link(address, () => choose(address));

function cluster(status) {
  const ranges = status.groups.flatMap((group, i) => group.ranges.split(' ').filter(Boolean).map(range => {
    const [first, last = first] = range.split('-').map(Number);
    return svg('rect', {class: hue(i), x: first, width: last - first + 1, height: 1}, svg('title', {}, `${range}: ${group.id.slice(0, 8)}`));
  }));
  return card('Cluster',
    facts([['Epoch', status.epoch], ['Slots to move', count(status['slots-to-move'])], ['Moving now', status.moving.replace(/\b([0-9a-f]{8})[0-9a-f]{32}\b/g, '$1') || 'nothing']]),
    status.problem && problem({message: 'The last move failed, and will be tried again: ' + status.problem}),
    svg('svg', {class: 'slots', viewBox: `0 0 ${slots} 1`, preserveAspectRatio: 'none', role: 'img', 'aria-label': 'The owners of the slots'}, ranges),
    table(['Group', 'State', 'Leader', 'Followers', 'Ranges', '>Slots', '>Keys'], status.groups.map((group, i) => [
      html('span.legend.' + hue(i), {}, group.id.slice(0, 8)),
      [group.keys === null ? badge('down', 'bad') : badge('ok', 'good'), ['director', 'leaving'].map(mark => group[mark] === '1' && [' ', badge(mark)])],
      serverLink(group.members[0]), group.members.slice(1).map(address => [serverLink(address), ' ']),
      group.ranges, count(group.slots), group.keys === null ? '?' : count(group.keys),
    ])));
}

function group(now) {
  const reach = {1: () => badge('reachable', 'good'), 0: () => badge('unreachable', 'bad')};
  return [
    card('This group',
      facts([['Leader', now.group_leader || 'none'], ['Term', now.group_term], ['Committed entry', count(now.group_committed_entry)], ['Log', size(now.group_log_bytes)]]),
      now.group_differing_settings && problem({message: 'The members differ in: ' + now.group_differing_settings}),
      watch.refusals.GROUP ? problem(watch.refusals.GROUP) : table(['Member', 'Role', 'State', '>Entries behind'], watch.members.map(member => [
        serverLink(member.address), badge(member.role, member.role === 'leader' ? 'good' : 'plain'),
        reach[member.reachable]?.() ?? note('The leader knows.'), member['last-entry'] && count(Math.max(now.group_last_entry - member['last-entry'], 0)),
      ]))),
    card('Leaders that this page has seen', table(['>From', 'Leader'], watch.elections.toReversed().map(({time, leader}) => [clock(time), leader]))),
  ];
}

function single(now) {
  return card('This server is in no group',
    now.master_host && facts([['Master', `${now.master_host}:${now.master_port}`], ['Link', badge(now.master_link_status, now.master_link_status === 'up' ? 'good' : 'bad')]]),
    table(['Replica', 'State', '>Behind'], replicas(now).map(replica => [`${replica.ip}:${replica.port}`, replica.state, size(replica.behind)]), 'It has no replicas.'));
}

function render() {
  const now = info();
  if (!now.role) return note('No figures yet.');
  return [watch.refusals.CLUSTER ? problem(watch.refusals.CLUSTER) : watch.cluster && cluster(watch.cluster), now.group_id ? group(now) : single(now)];
}

/** @param {AbortSignal} signal */
export function groups(signal) {
  const root = stack(render());
  watch.addEventListener('sample', () => fill(root, render()), {signal});
  return root;
}
