// node-redis in each of its modes. It prints the mode and the starting time of each operation that succeeds.
import { setTimeout as sleep } from 'node:timers/promises';
import { createClient, createCluster, createSentinel } from 'redis';

const nodes = (list) => list.split(',').map((address) => ({ host: '127.0.0.1', port: Number(address.split(':')[1]) }));
const [group, cluster] = process.argv.slice(2).map(nodes);
const rootNodes = cluster.map((socket) => ({ socket }));
const write = (client) => client.incr('node-redis');
const read = (client) => client.get('greeting');

async function run(mode, client, operation) {
  client.on('error', () => {});
  await client.connect();
  for (;;) {
    const start = Date.now();
    const result = await Promise.race([operation(client).catch(() => null), sleep(500)]);
    if (result) console.log(mode, start);
    await sleep(50);
  }
}

run('plain', createClient({ socket: group[0] }), write);
run('plain-read', createClient({ socket: group[0] }), read);
run('sentinel', createSentinel({ name: 'redstart', sentinelRootNodes: [...group] }), write);
run('sentinel-replica', createSentinel({ name: 'redstart', sentinelRootNodes: [...group], replicaPoolSize: 1 }), read);
run('cluster', createCluster({ rootNodes }), write);
run('cluster-replica', createCluster({ rootNodes, useReplicas: true }), read);
