import {treemap} from '../charts.js';
import {$, bar, button, card, fill, link, note, row, stack, table} from '../dom.js';
import {surveyKeys} from '../survey.js';
import {amount, percent, plain, size} from '../text.js';
import {browse, keyLink} from './keys.js';

const maxDepth = 5, maxBranches = 300, maxPrefixes = 30_000, maxTiles = 40, minShare = 0.002, maxNameBytes = 200;
const identifier = /^\{?(\d+|[0-9a-f-]{16,})\}?$/i;

/** The keys that start alike, where "*" stands for an id. */
class Prefix {
  keys = 0;
  bytes = 0;
  biggest = 0;
  /** @type {Map<string, Prefix>} */ branches = new Map();
  constructor(name, glob) {
    this.name = name;
    this.glob = glob;
  }
}

/** A tree of prefixes, whose size is bounded however many keys it counts. */
class Prefixes {
  root = new Prefix('', '');
  count = 0;

  add(key, bytes) {
    const parts = key.slice(0, maxNameBytes).match(/[^:/|]*[:/|]|[^:/|]+/g) ?? [];
    for (let prefix = this.root, depth = 0; prefix; depth++) {
      prefix.keys++;
      prefix.bytes += bytes;
      prefix.biggest = Math.max(prefix.biggest, bytes);
      prefix = depth < Math.min(parts.length, maxDepth) && this.branch(prefix, parts[depth], bytes);
    }
  }

  /** Where there is no room, a key that outweighs the average branch still gets one. */
  branch(parent, part, bytes) {
    const [, word, separator] = part.match(/^([^]*?)([:/|]?)$/), isID = identifier.test(word);
    const name = isID ? '*' + separator : part, {branches} = parent;
    if (!branches.has(name) && this.count < maxPrefixes && (branches.size < maxBranches || bytes > parent.bytes / maxBranches)) {
      branches.set(name, new Prefix(parent.name + name, parent.glob + (isID ? name : name.replace(/[*?[\]\\]/g, '\\$&'))));
      this.count++;
    }
    return branches.get(name);
  }
}

/** @param {AbortSignal} signal */
export function memory(signal) {
  const prefixes = new Prefixes(), map = stack(), biggest = stack();
  let trail = [prefixes.root];
  const go = to => {
    trail = to;
    draw();
  };
  const survey = surveyKeys(signal, key => ['MEMORY', 'USAGE', key], (key, bytes) => prefixes.add(key, bytes), () => draw());

  function draw() {
    const here = trail.at(-1), scale = survey.scale();
    // In a sample, the biggest key of a prefix stands only for itself: a rare huge key has no hundred twins.
    const estimate = ({bytes, keys, biggest}) => ({bytes: (bytes - biggest) * scale + biggest, keys: Math.round((keys - 1) * scale) + 1});
    const shown = [...here.branches.values()].filter(branch => branch.bytes >= minShare * here.bytes).sort((a, b) => b.bytes - a.bytes).slice(0, maxTiles);
    const rest = field => Math.round(scale * shown.reduce((left, branch) => left - branch[field], here[field]));
    const parts = [
      ...shown.map(branch => ({...estimate(branch), label: plain(branch.name), open: () => branch.branches.size ? go([...trail, branch]) : browse(branch.glob)})),
      {bytes: rest('bytes'), keys: rest('keys'), label: '(others)'},
    ].filter(part => part.bytes > 0).sort((a, b) => b.bytes - a.bytes);
    const total = parts.reduce((sum, part) => sum + part.bytes, 0);
    const tiles = parts.map(({bytes, keys, ...tile}) => ({...tile, weight: bytes,
      details: [size(bytes), percent(bytes / total), keys === 1 ? '1 key' : amount(keys) + ' keys']}));
    fill(map,
      row(trail.map((prefix, i) => [i > 0 && '›', link(i ? plain(prefix.name) : 'All keys', () => go(trail.slice(0, i + 1)))]),
        trail.length > 1 && button('Browse these', () => browse(here.glob))),
      tiles.length ? treemap(tiles, $('main').clientWidth - 74) : note('No keys.'));
    fill(biggest, table(['Key', '>Memory', '>'], survey.top.map(([key, bytes]) => [keyLink(key), size(bytes), bar(bytes / survey.top[0][1])]), 'No keys.'));
  }

  return [card('By prefix', survey.status, map), card('Biggest keys', biggest)];
}
