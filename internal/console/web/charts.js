// Line charts and the treemap, in SVG.

import {fill, html, hue, svg} from './dom.js';

/** @typedef {[x: number, y: number]} Point A y that is not finite leaves a gap. */

/** Rounds up to 1, 2, 4, 6, 8 or 10 times a power of ten, of the unit that n is written in. */
function roundUp(n, base) {
  if (n >= base) return base * roundUp(n / base, base);
  const power = 10 ** Math.floor(Math.log10(n));
  return n > 0 ? power * ([1, 2, 4, 6, 8].find(step => step * power >= n) ?? 10) : 1;
}

/** Draws lines that have the same x values. The pointer reads them off.
 * @param {Point[][]} lines
 * @param {{label: string, x: (n: number) => string, y: (n: number) => string, from?: number, top?: number, fit?: boolean, base?: number, firstHue?: number}} options
 *   With fit, the y axis need not start at zero. The base is the step between its units. */
export function lineChart(lines, {label, x, y, from = lines[0][0][0], top, fit, base = 1000, firstHue = 0}) {
  const values = lines.flat().map(point => point[1]).filter(Number.isFinite), to = lines[0].at(-1)[0];
  const fits = fit && values.length > 0;
  const low = fits ? Math.min(...values) : 0, high = top ?? (fits ? Math.max(...values) : roundUp(Math.max(1.5, ...values), base));
  const left = at => to > from ? 100 * (at - from) / (to - from) : 50;
  const place = ([at, value]) => `${left(at).toFixed(2)} ${(high > low ? 100 - 100 * (value - low) / (high - low) : 50).toFixed(2)}`;
  const paths = lines.map((line, i) => {
    const runs = [[]];
    for (const point of line) Number.isFinite(point[1]) ? runs.at(-1).push(point) : runs.push([]);
    const drawn = runs.filter(run => run.length > 0), trace = run => `M${run.map(place).join('L')}h0`;
    return svg('g', {class: hue(firstHue + i)},
      i === 0 && svg('path', {class: 'area', d: drawn.map(run => `${trace(run)}V100H${left(run[0][0])}Z`).join('')}),
      svg('path', {class: 'stroke', d: drawn.map(trace).join('')}));
  });
  const cursor = svg('path', {class: 'cursor'}), axis = html('div.x');
  const pointerleave = () => {
    cursor.removeAttribute('d');
    fill(axis, html('span', {}, x(from)), html('span', {}, x(to)));
  };
  const pointermove = event => {
    const box = event.currentTarget.getBoundingClientRect(), wanted = from + (to - from) * (event.clientX - box.left) / box.width;
    const i = Math.max(lines[0].findLastIndex(([at]) => at <= wanted), 0), at = lines[0][i][0];
    cursor.setAttribute('d', `M${left(at)} 0V100`);
    fill(axis, `${x(at)}: ${lines.map(line => Number.isFinite(line[i][1]) ? y(line[i][1]) : '–').join(', ')}`);
  };
  pointerleave();
  return html('div.chart', {},
    html('div.y', {}, [high, (high + low) / 2, low].map(value => html('span', {}, y(value)))),
    svg('svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img', 'aria-label': label, pointermove, pointerleave},
      svg('path', {class: 'rule', d: 'M0 0H100M0 50H100M0 100H100'}), paths, cursor),
    axis);
}

/** @typedef {{weight: number, label: string, details: string[], open?: () => void}} Tile */

/** Cuts a box in two across its longer side, with about half of the weight in each part, until each tile has its own. */
function layOut(tiles, x, y, width, height) {
  if (tiles.length <= 1) return tiles.map(tile => ({...tile, x, y, width, height}));
  const total = tiles.reduce((sum, tile) => sum + tile.weight, 0);
  let cut = 1, weight = tiles[0].weight;
  while (cut < tiles.length - 1 && weight + tiles[cut].weight / 2 < total / 2) weight += tiles[cut++].weight;
  const share = weight / total, first = tiles.slice(0, cut), rest = tiles.slice(cut);
  return width > height
    ? [...layOut(first, x, y, width * share, height), ...layOut(rest, x + width * share, y, width * (1 - share), height)]
    : [...layOut(first, x, y, width, height * share), ...layOut(rest, x, y + height * share, width, height * (1 - share))];
}

/** @param {Tile[]} tiles heaviest first, and none without weight @param {number} width in pixels */
export function treemap(tiles, width) {
  const height = 320, letter = 8;
  return svg('svg', {class: 'treemap', viewBox: `0 0 ${width} ${height}`}, layOut(tiles, 0, 0, width, height).map((tile, i) => {
    const room = Math.floor((tile.width - 16) / letter);
    const line = (text, y) => room >= 3 && tile.height > y + 6 &&
      svg('text', {x: tile.x + 10, y: tile.y + y}, text.length > room ? text.slice(0, room - 1) + '…' : text);
    const opens = tile.open && {role: 'button', tabindex: 0, click: tile.open, keydown: event => ['Enter', ' '].includes(event.key) && tile.open()};
    return svg('g', {class: hue(i), ...opens},
      svg('title', {}, `${tile.label}: ${tile.details.join(', ')}`),
      svg('rect', {x: tile.x, y: tile.y, width: tile.width, height: tile.height}),
      line(tile.label, 23), tile.details.map((text, i) => line(text, 41 + 16 * i)));
  }));
}
