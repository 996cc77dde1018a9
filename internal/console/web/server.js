// How the page reaches the server.

/** @typedef {string} Bytes A string with one code point for each byte. */
/** @typedef {(Bytes|number)[]} Command */
/** @typedef {any} Reply Bytes (numbers too), null, an array of replies, or {error: Bytes}. */

/** The server and database that the views show. */
export const place = {address: '', db: 0};

/** @param {string} path @param {object} body @param {AbortSignal} [signal] */
export async function post(path, body, signal) {
  const response = await fetch('api/' + path, {method: 'POST', body: JSON.stringify({...place, ...body}), signal}).catch(() => {
    throw new Error('redstart-cli console has stopped. Start it again, and open the address that it prints.');
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Runs commands that change nothing. Errors are among the replies.
 * @param {Command[]} commands @returns {Promise<Reply[]>} */
export async function readEach(commands, address = place.address) {
  if (commands.length === 0) return [];
  return (await post('read', {address, commands: commands.map(args => args.map(String))})).json();
}

/** As readEach, but an error is thrown. @param {...Command} commands */
export const read = async (...commands) => (await readEach(commands)).map(checked);

/** Throws an error reply, in plain words. @param {Reply} reply */
export function checked(reply) {
  if (!reply?.error) return reply;
  const meaning = {
    NOPERM: 'Your user lacks a right that this needs.',
    NOAUTH: 'The server wants a password. Start the console with --askpass or REDISCLI_AUTH.',
    MOVED: 'Another group has this key. Choose its server at the top of the page.',
    WRONGTYPE: 'The key has been replaced by one of another type.',
  }[reply.error.split(' ')[0]];
  throw new Error(`${meaning ?? 'The server refuses.'} (${reply.error})`);
}

/** @param {Reply[]} list @returns {[Reply, Reply][]} */
export const pairs = list => Array.from({length: list.length >> 1}, (_, i) => [list[2 * i], list[2 * i + 1]]);

/** @param {Reply[]} list of names and values @returns {Record<string, Reply>} */
export const fields = list => Object.fromEntries(pairs(list));

/** Reads lines or items such as "name:value". @returns {Record<string, string>} */
export const parseList = (text, between, mark) => Object.fromEntries(text.split(between).filter(item => item.includes(mark))
  .map(item => [item.slice(0, item.indexOf(mark)), item.slice(item.indexOf(mark) + 1)]));

export const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));
