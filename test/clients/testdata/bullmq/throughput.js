// Adds and completes as many jobs as the argument says.
import { Queue, Worker } from 'bullmq';
import { connection } from './connection.js';

const total = Number(process.argv[2]);
const batch = 100;

const queue = new Queue('load', { connection, defaultJobOptions: { removeOnComplete: 1000 } });
const worker = new Worker('load', async (job) => ({ sent: job.data.user }), { connection, concurrency: 50 });
const finished = new Promise((resolve, reject) => {
  let completed = 0;
  worker.on('completed', () => ++completed === total && resolve());
  worker.on('error', reject);
});
for (let added = 0; added < total; added += batch) {
  const length = Math.min(batch, total - added);
  await queue.addBulk(Array.from({ length }, (_, i) => ({ name: 'mail', data: { user: added + i, template: 'welcome' } })));
}
await finished;
await Promise.all([worker.close(), queue.close()]);
