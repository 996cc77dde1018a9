// Bytes and numbers as text.

/** @typedef {import('./server.js').Bytes} Bytes */

// A run of well-formed UTF-8, or one byte that is not.
const utf8 = new RegExp('((?:[\\0-\\x7f]|[\\xc2-\\xdf][\\x80-\\xbf]|(?:\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf])[\\x80-\\xbf]' +
  '|(?:\\xf0[\\x90-\\xbf]|[\\xf1-\\xf3][\\x80-\\xbf]|\\xf4[\\x80-\\x8f])[\\x80-\\xbf]{2})+)|[^]', 'g');
const controls = /([\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff])/u;
const decoder = new TextDecoder('utf-8', {ignoreBOM: true});

/** @param {Bytes} bytes */
export const decode = bytes => decoder.decode(Uint8Array.from(bytes, c => c.charCodeAt(0)));

/** @param {string} text @returns {Bytes} */
export const encode = text => Array.from(new TextEncoder().encode(text), byte => String.fromCharCode(byte)).join('');

/** Reads what the user typed, where \xHH is a byte. @param {string} text @returns {Bytes} */
export const typed = text => encode(text).replace(/\\x([0-9a-f]{2})|\\\\/gi, (all, code) => code ? String.fromCharCode(parseInt(code, 16)) : all);

/** @param {string} byte */
export const hex = byte => byte.charCodeAt(0).toString(16).padStart(2, '0');

/** Splits bytes into text, at the even indexes, and escapes for what is not text, at the odd ones.
 * @param {Bytes} bytes @param {string} kept the control characters that stay as they are */
export function pieces(bytes, kept = '') {
  const found = [''];
  const escape = raw => {
    const spelt = Array.from(raw, byte => '\\x' + hex(byte)).join('');
    if (found.length > 1 && found.at(-1) === '') found[found.length - 2] += spelt;
    else found.push(spelt, '');
  };
  for (const [all, wellFormed] of bytes.matchAll(utf8)) {
    if (!wellFormed) escape(all);
    else decode(all).split(controls).forEach((part, i) => {
      if (i % 2 && !kept.includes(part)) escape(encode(part));
      else found[found.length - 1] += part;
    });
  }
  return found;
}

/** @param {Bytes} bytes */
export const plain = bytes => pieces(bytes).join('');

const short = new Intl.NumberFormat('en', {maximumSignificantDigits: 3});
const compact = new Intl.NumberFormat('en', {maximumSignificantDigits: 3, notation: 'compact'});

/** @param {number} n @param {number} step @param {string[]} units */
function scaled(n, step, units) {
  let i = 0;
  for (; n >= 999.5 && i < units.length - 1; i++) n /= step;
  return `${short.format(n)} ${units[i]}`;
}

export const count = n => Number(n).toLocaleString('en');
export const amount = n => compact.format(n);
export const percent = share => short.format(100 * share) + '%';
export const size = bytes => scaled(Number(bytes), 1024, ['B', 'KB', 'MB', 'GB', 'TB']);
export const micros = us => scaled(Number(us), 1000, ['µs', 'ms', 's']);
export const clock = ms => new Date(ms).toLocaleTimeString('en-GB');

export function moment(ms) {
  const date = new Date(Number(ms));
  return isNaN(date.getTime()) ? String(ms) : date.toLocaleString('sv');
}

export function span(seconds) {
  const [length, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([length]) => seconds >= 2 * length) ?? [1, 's'];
  return `${count(Math.round(seconds / length))} ${unit}`;
}
