// ioredis in each of its modes. It prints the mode and the starting time of each operation that succeeds.
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster, Redis } from 'ioredis';

const nodes = (list) => list.split(',').map((address) => ({ host: '127.0.0.1', port: Number(address.split(':')[1]) }));
const [group, cluster] = process.argv.slice(2).map(nodes);
const write = (client) => client.incr('ioredis');
const read = (client) => client.get('greeting');

async function run(mode, client, operation) {
  client.on('error', () => {});
  for (;;) {
    const start = Date.now();
    const result = await Promise.race([operation(client).catch(() => null), sleep(500)]);
    if (result) console.log(mode, start);
    await sleep(50);
  }
}

run('plain', new Redis(group[0]), write);
run('plain-read', new Redis(group[0]), read);
run('sentinel', new Redis({ sentinels: group, name: 'redstart' }), write);
run('sentinel-replica', new Redis({ sentinels: group, name: 'redstart', role: 'slave' }), read);
run('cluster', new Cluster(cluster), write);
run('cluster-replica', new Cluster(cluster, { scaleReads: 'slave' }), read);
