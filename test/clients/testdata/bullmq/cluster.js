// ioredis's cluster client, and BullMQ on top of it. The slots are moving meanwhile.
import assert from "node:assert/strict";
import { once } from "node:events";
import { Queue, Worker } from "bullmq";
import { Cluster } from "ioredis";
import { connection } from "./connection.js";

const connect = () => new Cluster([connection], { shardedSubscribers: true, redisOptions: { maxRetriesPerRequest: null } });
const cluster = connect();
const keys = Array.from({ length: 200 }, (_, i) => `ioredis:${i}`);
for (let round = 1; round <= 4; round++) {
  assert.deepEqual(await Promise.all(keys.map((key) => cluster.incr(key))), keys.map(() => round));
}
assert.equal(cluster.nodes("master").length, 2);
assert.deepEqual(await cluster.multi().set("{b}x", 1).incr("{b}x").exec(), [[null, "OK"], [null, 2]]);
assert.equal(await cluster.eval("return redis.call('GET', KEYS[1])", 1, "{b}x"), "2");
await assert.rejects(cluster.mget("a", "b"), /CROSSSLOT/);

const listener = connect();
await once(listener, "ready");
await listener.subscribe("news");
const message = once(listener, "message");
await cluster.publish("news", "hello");
assert.deepEqual(await message, ["news", "hello"]);
await listener.ssubscribe("{a}news");
const shardMessage = once(listener, "smessage");
await cluster.spublish("{a}news", "hello");
assert.deepEqual((await shardMessage).slice(0, 2), ["{a}news", "hello"]);

const options = { connection: cluster, prefix: "{a}" };
const worker = new Worker("sums", async (job) => job.data.n + 1, options);
const completed = once(worker, "completed");
await new Queue("sums", options).add("sum", { n: 41 });
assert.equal((await completed)[1], 42);
process.exit(0);
