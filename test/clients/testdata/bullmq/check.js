// Runs jobs of every kind through BullMQ, and fails unless each ends as it should.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import { connection } from './connection.js';

// open returns a queue, with a way to start its worker and one to await a job's result.
async function open(t, name) {
  const queue = new Queue(name, { connection });
  const events = new QueueEvents(name, { connection, lastEventId: '0' });
  const opened = [queue, events];
  t.after(() => Promise.all(opened.map((each) => each.close())));
  await events.waitUntilReady();
  return {
    queue,
    result: (job) => job.waitUntilFinished(events),
    work(processor, options) {
      const worker = new Worker(name, processor, { connection, ...options });
      opened.push(worker);
      return worker;
    },
  };
}

test('jobs keep their data and results', async (t) => {
  const { queue, result, work } = await open(t, 'data');
  const data = { text: 'héllo/"✓"', list: [], id: 9007199254740991, ratio: 0.1 + 0.2 };
  const jobs = await queue.addBulk(Array.from({ length: 200 }, (_, n) => ({ name: 'echo', data: { ...data, n } })));
  work(async (job) => job.data, { concurrency: 10 });
  for (const [n, job] of jobs.entries()) {
    assert.deepEqual(await result(job), { ...data, n });
  }
  assert.equal((await queue.getWorkers()).length, 1);
  assert.equal((await queue.clean(0, 150, 'completed')).length, 150);
  assert.equal(await queue.getCompletedCount(), 50);
});

test('failed jobs are retried after a back-off', async (t) => {
  const { queue, result, work } = await open(t, 'retries');
  work(async (job) => {
    if (job.attemptsMade < job.data.failures) throw new Error('not yet');
    return job.attemptsMade;
  });
  const options = { attempts: 3, backoff: { type: 'exponential', delay: 20 } };
  assert.equal(await result(await queue.add('flaky', { failures: 2 }, options)), 2);
  await assert.rejects(result(await queue.add('broken', { failures: 9 }, options)), /not yet/);
  assert.deepEqual(await queue.getJobCounts('completed', 'failed'), { completed: 1, failed: 1 });
});

test('delayed jobs wait, or can be promoted', async (t) => {
  const { queue, result, work } = await open(t, 'delays');
  work(async () => Date.now());
  const late = await queue.add('late', {}, { delay: 3_600_000 });
  const soon = await queue.add('soon', {}, { delay: 300 });
  assert.ok((await result(soon)) >= soon.timestamp + 300);
  assert.equal(await late.getState(), 'delayed');
  await late.promote();
  await result(late);
});

test('priorities order a paused queue', async (t) => {
  const { queue, result, work } = await open(t, 'priorities');
  const order = [];
  await queue.pause();
  work(async (job) => order.push(job.opts.priority));
  const jobs = await queue.addBulk([2_000_000, 1, 30].map((priority) => ({ name: 'job', data: {}, opts: { priority } })));
  await queue.resume();
  await Promise.all(jobs.map(result));
  assert.deepEqual(order, [1, 30, 2_000_000]);
});

test('a parent runs after its children', async (t) => {
  const { result, work } = await open(t, 'flows');
  const flows = new FlowProducer({ connection });
  t.after(() => flows.close());
  work(async (job) => job.data.n ?? Object.values(await job.getChildrenValues()).reduce((a, b) => a + b));
  const children = [1, 2, 3].map((n) => ({ name: 'part', queueName: 'flows', data: { n } }));
  const { job } = await flows.add({ name: 'sum', queueName: 'flows', data: {}, children });
  assert.equal(await result(job), 6);
});

test('a scheduler repeats, within a rate limit', async (t) => {
  const { queue, work } = await open(t, 'schedule');
  await queue.upsertJobScheduler('tick', { every: 50, limit: 3 });
  const worker = work(async () => {}, { limiter: { max: 1, duration: 100 } });
  await new Promise((resolve) => {
    let runs = 0;
    worker.on('completed', () => ++runs === 3 && resolve());
  });
  assert.equal(await queue.getCompletedCount(), 3);
});

test('the job of a worker that died is run again', async (t) => {
  const { queue, result, work } = await open(t, 'stalls');
  const job = await queue.add('job', {}, { deduplication: { id: 'once' } });
  assert.equal((await queue.add('job', {}, { deduplication: { id: 'once' } })).id, job.id);
  assert.equal((await work(null, { lockDuration: 50 }).getNextJob('token')).id, job.id);
  work(async () => 'recovered', { stalledInterval: 50 });
  assert.equal(await result(job), 'recovered');
});

test('a long queue is removed in big batches', async (t) => {
  const { queue } = await open(t, 'large');
  await queue.addBulk(Array.from({ length: 7500 }, () => ({ name: 'job', data: {} })));
  assert.equal(await queue.getWaitingCount(), 7500);
  await queue.obliterate({ count: 7000 });
  assert.equal(await queue.getWaitingCount(), 0);
});
