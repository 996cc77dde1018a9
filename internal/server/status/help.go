package status

import "strings"

// helpOf is a metric's HELP line. Those of less interest only say where they come from.
func helpOf(name string) string {
	if text, known := help[name]; known {
		return text
	}
	return "INFO's figure for " + strings.ReplaceAll(name, "_", " ") + "."
}

var help = map[string]string{
	"aof_current_size":             "Bytes in the journal.",
	"aof_last_write_status":        "1 unless the last write to the journal failed.",
	"aof_last_bgrewrite_status":    "1 unless the last compaction of the journal failed.",
	"blocked_clients":              "Clients that wait in a blocking command.",
	"command_calls_total":          "Commands that have run.",
	"command_duration_seconds":     "How long commands ran, without the network or waits.",
	"command_failed_calls_total":   "Commands that ran and returned an error.",
	"command_latency_seconds":      "Percentiles of how long commands ran, since the statistics were reset.",
	"command_rejected_calls_total": "Commands that were refused before they ran.",
	"command_seconds_total":        "Time spent running commands.",
	"commands_processed_total":     "Commands of any kind that have run.",
	"connected_clients":            "Open connections of clients.",
	"connected_slaves":             "Replicas, or a leader's followers, that are connected.",
	"connections_received_total":   "Connections that were accepted.",
	"db_avg_ttl":                   "Mean milliseconds until the keys that have an expiry expire.",
	"db_expires":                   "Keys that have an expiry.",
	"db_keys":                      "Keys in a database.",
	"db_subexpiry":                 "Hashes with fields that expire.",
	"disk_status":                  "1 unless the disk is full, slow or failing.",
	"errors_total":                 "Error replies, by their first word.",
	"evicted_clients_total":        "Clients that were closed for the memory of their buffers.",
	"evicted_keys_total":           "Keys that were evicted to make room.",
	"expired_keys_total":           "Keys that have expired.",
	"keyspace_hits_total":          "Reads of keys that existed.",
	"keyspace_misses_total":        "Reads of keys that did not exist.",
	"loading":                      "1 while the data is being loaded.",
	"master_link_status":           "1 while a replica is in step with its master.",
	"master_repl_offset":           "Position in the stream of writes.",
	"max_resident_memory":          "Bytes that the process may keep resident, or 0 for no limit.",
	"maxclients":                   "Connections that the server admits.",
	"maxmemory":                    "Bytes that the data may take, or 0 for no limit.",
	"net_input_bytes_total":        "Bytes read from clients.",
	"net_output_bytes_total":       "Bytes written to clients.",
	"rdb_last_bgsave_status":       "1 unless the last save of the dump file failed.",
	"rejected_connections_total":   "Connections that were refused for maxclients.",
	"role_info":                    "The server's role, in a label.",
	"uptime_in_seconds":            "Time since the server started.",
	"used_cpu_sys_seconds_total":   "Processor time in the kernel.",
	"used_cpu_user_seconds_total":  "Processor time outside the kernel.",
	"used_memory":                  "Bytes that the data takes.",
	"used_memory_rss":              "Bytes that the process keeps resident.",
	"version_info":                 "Redstart's version, in a label.",
}
