"""redis-py in each of its modes. It prints the mode and the starting time of each operation that succeeds."""

import os
import sys
import threading
import time

from redis import Redis
from redis.cluster import ClusterNode, RedisCluster
from redis.sentinel import Sentinel

group, cluster = ([("127.0.0.1", int(address.split(":")[1])) for address in text.split(",")] for text in sys.argv[1:])


def write(client):
    return client.incr("redis-py")


def read(client):
    return client.get("greeting")


def run(mode, client, operation):
    while True:
        start = int(time.time() * 1000)
        try:
            if operation(client):
                os.write(1, f"{mode} {start}\n".encode())
        except Exception:  # Not all of the cluster client's errors are RedisErrors.
            pass
        time.sleep(0.05)


def cluster_client(**options):
    return RedisCluster(startup_nodes=[ClusterNode(*node) for node in cluster], **options)


for args in [
    ("plain", Redis(*group[0]), write),
    ("plain-read", Redis(*group[0]), read),
    ("sentinel", Sentinel(group).master_for("redstart"), write),
    ("sentinel-replica", Sentinel(group).slave_for("redstart"), read),
    ("cluster", cluster_client(), write),
    ("cluster-replica", cluster_client(read_from_replicas=True), read),
]:
    threading.Thread(target=run, args=args).start()
