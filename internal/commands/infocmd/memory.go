package infocmd

import (
	"context"
	"fmt"
	"runtime/metrics"
	"strconv"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/base/sysmem"
	"github.com/redstartdb/redstart/internal/engine"
	"github.com/redstartdb/redstart/internal/features/upkeep"
	"github.com/redstartdb/redstart/internal/keyspace"
	"github.com/redstartdb/redstart/internal/protocol/resp"
)

func (m *meter) memoryCommand() *engine.Command {
	report := func(name, summary string, run func(*engine.Call) error) *engine.Command {
		return &engine.Command{Name: name, Arity: 2, Flags: engine.Roaming, Tips: perShardTips, Run: run, Summary: summary, Complexity: "O(N) for N connections"}
	}
	return &engine.Command{Name: "memory", Arity: -2, Summary: "Shows where memory goes.", Subcommands: []*engine.Command{{
		Name: "usage", Syntax: "key [SAMPLES count]", Arity: -3, Flags: engine.ReadOnly, Keys: engine.OneKey(2, engine.RO), Run: keyUsage,
		Summary: "Returns the bytes that a key and its value take. It needs no samples.", Complexity: "O(1)",
	}, {
		Name: "purge", Arity: 2, Tips: engine.TipEveryShard, Run: purge,
		Summary: "Packs the data together and gives free memory back to the system.", Complexity: "O(N) for N keys and elements",
	},
		report("stats", "Returns figures about memory.", m.memoryStats),
		report("doctor", "Describes the use of memory in words.", m.memoryDoctor),
		report("malloc-stats", "Describes the state of the allocator.", m.allocatorStats),
		engine.Help(),
	}}
}

// memoryLoad holds sizes in bytes. What is used is the data, with its tables;
// what is held also has the gaps between. Go's heap has everything else.
type memoryLoad struct {
	used, peak, held, tables, clients, goHeap, resident int64
	keys                                                int64
	databases                                           []databaseLoad
}

func (m *meter) measureMemory(c *engine.Call) memoryLoad {
	space := c.Engine.Keyspace
	c.VisitAll(func(id keyspace.ShardID) { space.Shard(id).Heap.Settle() })
	goHeap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(goHeap)
	l := memoryLoad{
		used: space.Pool.Used(), held: space.Pool.Held(), clients: measureClients(c.Engine).bytes,
		goHeap: int64(goHeap[0].Value.Uint64()), resident: sysmem.Resident(), databases: measureDatabases(c),
	}
	l.held = max(l.held, l.used+space.Pool.Reclaimable()) // Some of the data is on Go's heap, not in the pool's pages.
	l.peak = m.peak(l.used)
	for _, d := range l.databases {
		l.keys += int64(d.keys)
		l.tables += int64(d.tableBytes)
	}
	return l
}

func ratio(a, b int64) float64 {
	if b == 0 {
		return 1
	}
	return float64(a) / float64(b)
}

func (m *meter) memory(c *engine.Call, info *engine.Info) {
	l := m.measureMemory(c)
	pending, freed := c.Engine.Keyspace.Reclaimer.Jobs()
	info.Bytes("used_memory", l.used)
	info.Bytes("used_memory_rss", l.resident)
	info.Bytes("used_memory_peak", l.peak)
	info.Text("used_memory_peak_perc", fmt.Sprintf("%.2f%%", 100*ratio(l.used, l.peak)))
	info.Int64("used_memory_overhead", l.tables)
	info.Int64("used_memory_startup", m.startBytes)
	info.Int64("used_memory_dataset", l.used-l.tables)
	info.Text("used_memory_dataset_perc", fmt.Sprintf("%.2f%%", 100*ratio(l.used-l.tables, l.used)))
	info.Int64("used_memory_go_heap", l.goHeap)
	info.Int64("allocator_allocated", l.used)
	info.Int64("allocator_active", l.held)
	info.Bytes("total_system_memory", sysmem.Machine())
	info.Bytes("max_resident_memory", c.Engine.Memory.Last().Limit)
	info.Bytes("reserved_memory", c.Engine.Memory.Reserved())
	info.Bytes("maxmemory", c.Settings.MaxMemory)
	info.Text("maxmemory_policy", c.Settings.MaxMemoryPolicy)
	info.Float("allocator_frag_ratio", ratio(l.held, l.used))
	info.Int64("allocator_frag_bytes", l.held-l.used)
	info.Float("mem_fragmentation_ratio", ratio(l.resident, l.used+l.goHeap))
	info.Int64("mem_fragmentation_bytes", l.resident-l.used-l.goHeap)
	info.Int64("mem_not_counted_for_evict", c.Engine.Keyspace.Pool.Retained())
	info.Int64("mem_clients_normal", l.clients)
	info.Text("mem_allocator", "redstart")
	compressed := c.Engine.Keyspace.Library.Stats()
	info.Int64("compressed_values", compressed.Blocks)
	info.Int64("compressed_bytes", compressed.StoredBytes)
	info.Int64("compressed_original_bytes", compressed.ExpandedBytes)
	info.Int64("compression_saved_bytes", compressed.SavedBytes())
	info.Int64("compression_dictionaries", compressed.Dictionaries)
	info.Int64("compression_dictionary_bytes", compressed.DictionaryBytes)
	info.Int("lazyfree_pending_objects", pending)
	info.Int64("lazyfreed_objects", freed-m.freedBeforeReset)
}

func (m *meter) memoryStats(c *engine.Call) error {
	l, w := m.measureMemory(c), c.Reply
	w.Map(16 + len(l.databases))
	w.Field("peak.allocated").Int64(l.peak)
	w.Field("total.allocated").Int64(l.used)
	w.Field("clients.normal").Int64(l.clients)
	for _, d := range l.databases {
		w.Field("db." + strconv.Itoa(d.db)).Map(2)
		w.Field("overhead.hashtable.main").Int(d.tableBytes)
		w.Field("overhead.hashtable.expires").Int(0) // An expiry is stored with its key.
	}
	w.Field("overhead.total").Int64(l.tables)
	w.Field("keys.count").Int64(l.keys)
	w.Field("keys.bytes-per-key").Int64(min(l.keys, 1) * l.used / max(l.keys, 1))
	w.Field("dataset.bytes").Int64(l.used - l.tables)
	w.Field("dataset.percentage").Float(100 * ratio(l.used-l.tables, l.used))
	w.Field("peak.percentage").Float(100 * ratio(l.used, l.peak))
	w.Field("allocator.allocated").Int64(l.used)
	w.Field("allocator.active").Int64(l.held)
	compressed := c.Engine.Keyspace.Library.Stats()
	w.Field("compression.values").Int64(compressed.Blocks)
	w.Field("compression.saved.bytes").Int64(compressed.SavedBytes())
	w.Field("compression.dictionaries.bytes").Int64(compressed.DictionaryBytes)
	w.Field("fragmentation").Float(ratio(l.resident, l.used+l.goHeap))
	w.Field("fragmentation.bytes").Int64(l.resident - l.used - l.goHeap)
	return nil
}

func (m *meter) memoryDoctor(c *engine.Call) error {
	const worthMentioning = 16 << 20
	l := m.measureMemory(c)
	text := fmt.Sprintf("%d keys take %d bytes. The peak was %d.\n", l.keys, l.used, l.peak)
	if gaps := c.Engine.Keyspace.Pool.Reclaimable(); gaps > worthMentioning {
		text += fmt.Sprintf("Deleted data has left %d bytes of gaps. They close in the background, or at once with MEMORY PURGE.\n", gaps)
	}
	if l.clients > worthMentioning {
		text += fmt.Sprintf("Connections hold %d bytes of requests and replies. CLIENT LIST shows which, as tot-mem.\n", l.clients)
	}
	if limit := c.Settings.MaxMemory; limit > 0 && l.used > limit-limit/10 {
		text += fmt.Sprintf("The data is near maxmemory, where the policy is %s.\n", c.Settings.MaxMemoryPolicy)
	}
	c.Reply.Verbatim("txt", text)
	return nil
}

func (m *meter) allocatorStats(c *engine.Call) error {
	l := m.measureMemory(c)
	c.Reply.Verbatim("txt", fmt.Sprintf("allocated: %d\nheld: %d\nreclaimable: %d\ngo heap: %d\nresident: %d\n",
		l.used, l.held, c.Engine.Keyspace.Pool.Reclaimable(), l.goHeap, l.resident))
	return nil
}

func keyUsage(c *engine.Call) error {
	for i := 3; i < len(c.Args); i += 2 {
		if !c.Is(i, "samples") || i+1 == len(c.Args) {
			return engine.ErrSyntax
		}
		if n, err := c.Int(i + 1); err != nil {
			return err
		} else if n < 0 {
			return engine.ErrSyntax
		}
	}
	if k := c.Open(2, 0); k.Exists() {
		c.Reply.Int(k.Size())
	} else {
		c.Reply.Null()
	}
	return nil
}

// purge compacts only where it can let go of the gate: not in a transaction or script.
func purge(c *engine.Call) error {
	if !c.CanBlock() {
		mem.ReleaseAll()
		c.Reply.OK()
		return nil
	}
	e := c.Engine
	return c.Detach(func(ctx context.Context, reply *resp.Writer) error {
		upkeep.Compact(ctx, e)
		mem.ReleaseAll()
		sysmem.Collect()
		reply.OK()
		return nil
	})
}
