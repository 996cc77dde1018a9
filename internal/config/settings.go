package config

import (
	"os"
	"path/filepath"
	"time"
)

// Settings is an immutable snapshot of the configuration. It is also the table
// from which flags, files, CONFIG and the manual are served: to add a setting,
// add a field, and run `go test ./internal/config -update`.
//
// The conf tag is "name,alias...=default". The doc tag describes the setting.
// The field's type decides how a value is parsed, narrowed by the words of the
// is tag:
//
//	a|b|c      one of these words
//	1..64, 0.. the range of a number; without one, any that is not negative
//	bytes      the number takes units such as kb and gb
//	s, ms, us  the unit of a time.Duration
//	fixed      CONFIG SET cannot change it
//	own        Redis lacks it, so its tools cannot know of the limits here: setting it to what it is succeeds
//	protected  CONFIG SET can change it only with enable-protected-configs
//	secret     the value is kept out of logs and messages
//	hidden     CONFIG GET shows it only when asked by its full name
type Settings struct {
	Bind            []string      `section:"Network" conf:"bind=127.0.0.1" doc:"Addresses to listen on. A star means every IPv4 address, ::* every IPv6 address, and a leading dash makes an address optional."`
	Port            int           `conf:"port=6379" is:"0..65535" doc:"TCP port. 0 turns plain TCP off."`
	UnixSocket      string        `conf:"unixsocket=" is:"fixed" doc:"Path of a Unix socket to listen on."`
	UnixSocketPerm  Permissions   `conf:"unixsocketperm=0" is:"fixed" doc:"Permissions of the Unix socket, in octal. 0 leaves them to the umask."`
	UnixSocketGroup string        `conf:"unixsocketgroup=" is:"fixed own" doc:"Group that owns the Unix socket."`
	ProtectedMode   bool          `conf:"protected-mode=yes" doc:"Serve only local clients while the default user has no password."`
	Timeout         time.Duration `conf:"timeout=0" is:"s 0..2147483647" doc:"Close a client after this long idle. 0 means never."`
	TCPKeepAlive    time.Duration `conf:"tcp-keepalive=300" is:"s 0..2147483647" doc:"Idle time before TCP checks that a client is still there. 0 means never."`

	TLSPort           int      `section:"TLS" conf:"tls-port=0" is:"0..65535" doc:"Port for TLS. 0 turns it off."`
	TLSCertFile       string   `conf:"tls-cert-file=" doc:"The server's certificate chain, in PEM."`
	TLSKeyFile        string   `conf:"tls-key-file=" doc:"The server's private key, in PEM."`
	TLSCACertFile     string   `conf:"tls-ca-cert-file=" doc:"Authorities that peers' certificates are checked against, in PEM."`
	TLSCACertDir      string   `conf:"tls-ca-cert-dir=" doc:"A directory of such authorities."`
	TLSAuthClients    string   `conf:"tls-auth-clients=yes" is:"no|yes|optional" doc:"Whether clients must show a certificate."`
	TLSProtocols      []string `conf:"tls-protocols=" doc:"Versions to allow, such as TLSv1.2 TLSv1.3. Empty means those two."`
	TLSCiphers        string   `conf:"tls-ciphers=" doc:"Ciphers to allow before TLS 1.3, as an OpenSSL list. It can only narrow Go's, which are ECDHE with AES or CHACHA20, and does not order them."`
	TLSCipherSuites   string   `conf:"tls-ciphersuites=" doc:"Ciphers of TLS 1.3. Go always offers its three, so a list that leaves one out is refused."`
	TLSReplication    bool     `conf:"tls-replication=no" doc:"Use TLS to reach the master."`
	TLSCluster        bool     `conf:"tls-cluster=no" doc:"Use TLS for MIGRATE. Links within a group have group-secret or group-tls."`
	TLSSessionCaching bool     `conf:"tls-session-caching=yes" doc:"Let clients resume earlier sessions."`
	TLSClientCertFile string   `conf:"tls-client-cert-file=" doc:"Certificate for outgoing connections, if not the server's own."`
	TLSClientKeyFile  string   `conf:"tls-client-key-file=" doc:"Private key for outgoing connections."`

	RequirePass            string `section:"Access" conf:"requirepass=" is:"secret" doc:"Password of the default user."`
	ACLFile                string `conf:"aclfile=" is:"fixed" doc:"File of users, read at start and by ACL LOAD, and written by ACL SAVE."`
	ACLLogMaxLen           int    `conf:"acllog-max-len=128" doc:"Entries that ACL LOG keeps."`
	ACLPubSubDefault       string `conf:"acl-pubsub-default=resetchannels" is:"allchannels|resetchannels" doc:"The channels that a new user may use."`
	EnableDebugCommand     Access `conf:"enable-debug-command=no" is:"no|yes|local fixed" doc:"Who may run DEBUG."`
	EnableProtectedConfigs Access `conf:"enable-protected-configs=no" is:"no|yes|local fixed" doc:"Who may change protected settings with CONFIG SET."`

	Databases               int          `section:"Limits" conf:"databases=16" is:"1..2147483647 fixed" doc:"Number of databases that SELECT can choose from."`
	MaxClients              int          `conf:"maxclients=10000" is:"1..4294967295" doc:"Most connections at one time."`
	ProtoMaxBulkLen         int64        `conf:"proto-max-bulk-len=512mb" is:"bytes 1048576.." doc:"Longest argument, and longest string value."`
	ClientQueryBufferLimit  int64        `conf:"client-query-buffer-limit=1gb" is:"bytes 1048576.." doc:"Most unprocessed input from one client."`
	ClientOutputBufferLimit OutputLimits `conf:"client-output-buffer-limit=normal 0 0 0 slave 256mb 64mb 60 pubsub 32mb 8mb 60" doc:"For each class of client: the unsent bytes that close it at once, then the bytes and seconds that close it in time. 0 means no limit."`
	TrackingTableMaxKeys    int          `conf:"tracking-table-max-keys=1000000" doc:"Most keys remembered for client-side caching. 0 means no limit."`

	MaxMemory         int64  `section:"Memory" conf:"maxmemory=0" is:"bytes" doc:"Memory for data, beyond which the policy applies. 0 means none is set."`
	MaxMemoryPolicy   string `conf:"maxmemory-policy=noeviction" is:"volatile-lru|volatile-lfu|volatile-random|volatile-ttl|volatile-lrm|allkeys-lru|allkeys-lfu|allkeys-random|allkeys-lrm|noeviction" doc:"Which keys to evict at maxmemory. With noeviction, writes are refused instead."`
	MaxMemorySamples  int    `conf:"maxmemory-samples=5" is:"1..64" doc:"Keys compared for each eviction."`
	MaxMemoryClients  Share  `conf:"maxmemory-clients=0" doc:"Memory for all clients' buffers, as a size or a percentage of maxmemory, beyond which the largest are closed. 0 leaves only the bound that max-resident-memory implies."`
	MaxResidentMemory int64  `conf:"max-resident-memory=0" is:"bytes" doc:"Memory that the whole process must stay within. 0 means the limit of its container or machine."`
	ValueCompression  string `conf:"value-compression=yes" is:"yes|no|always own" doc:"Compress values that have gone unused, and those of a full cache before evicting. always compresses every value after every command, to test with."`
	LFULogFactor      int    `conf:"lfu-log-factor=10" is:"0..2147483647" doc:"The higher, the more uses it takes to raise a key's frequency."`
	LFUDecayTime      int    `conf:"lfu-decay-time=1" is:"0..2147483647" doc:"Idle minutes that lower a key's frequency by one. 0 means never."`

	StreamNodeMaxEntries int            `section:"Data" conf:"stream-node-max-entries=100" doc:"Most entries in a chunk of a stream, the unit of approximate trimming. 0 means no limit."`
	StreamNodeMaxBytes   int            `conf:"stream-node-max-bytes=4096" is:"bytes" doc:"Most bytes in a chunk of a stream. 0 means no limit."`
	StreamIDMPDuration   int            `conf:"stream-idmp-duration=100" is:"1..86400" doc:"Seconds for which a stream remembers an idempotent XADD."`
	StreamIDMPMaxSize    int            `conf:"stream-idmp-maxsize=100" is:"1..10000" doc:"Idempotent XADDs that a stream remembers for each producer."`
	HLLSparseMaxBytes    int            `conf:"hll-sparse-max-bytes=3000" is:"bytes" doc:"Size at which a HyperLogLog changes to its dense form."`
	NotifyKeyspaceEvents KeyspaceEvents `conf:"notify-keyspace-events=" doc:"Classes of keyspace notification to publish, in Redis's letters."`
	BusyReplyThreshold   time.Duration  `conf:"busy-reply-threshold,lua-time-limit=5000" is:"ms" doc:"How long a script runs before other clients are answered BUSY. 0 means never."`

	BloomErrorRate        ErrorRate `section:"Bloom and cuckoo filters" conf:"bf-error-rate=0.01" doc:"The rate of false positives of a Bloom filter that is created without one. Above 0.25 it counts as that."`
	BloomInitialSize      int64     `conf:"bf-initial-size=100" is:"1..1073741824" doc:"The CAPACITY of a Bloom filter that is created without one."`
	BloomExpansionFactor  int64     `conf:"bf-expansion-factor=2" is:"0..32768" doc:"The EXPANSION of a Bloom filter that is created without one. 0 means NONSCALING."`
	CuckooInitialSize     int64     `conf:"cf-initial-size=1024" is:"2..1073741824" doc:"The CAPACITY of a cuckoo filter that is created without one. It must be at least twice cf-bucket-size."`
	CuckooBucketSize      int64     `conf:"cf-bucket-size=2" is:"1..255" doc:"The BUCKETSIZE of a cuckoo filter that is created without one."`
	CuckooMaxIterations   int64     `conf:"cf-max-iterations=20" is:"1..65535" doc:"The MAXITERATIONS of a cuckoo filter that is created without one."`
	CuckooExpansionFactor int64     `conf:"cf-expansion-factor=1" is:"0..32768" doc:"The EXPANSION of a cuckoo filter that is created without one. 0 means that it does not grow."`
	CuckooMaxExpansions   int       `conf:"cf-max-expansions=32" is:"1..65536" doc:"A cuckoo filter with this many tables refuses more items."`

	TSRetention        int64            `section:"Time series" conf:"ts-retention-policy=0" is:"0.." doc:"Milliseconds for which a new series keeps samples, counted back from its newest. 0 means for ever."`
	TSDuplicatePolicy  string           `conf:"ts-duplicate-policy=block" is:"block|first|last|min|max|sum" doc:"What a new series does with a second sample at one time."`
	TSIgnoreTime       int64            `conf:"ts-ignore-max-time-diff=0" is:"0.." doc:"The first argument of IGNORE for a new series."`
	TSIgnoreValue      Tolerance        `conf:"ts-ignore-max-val-diff=0.000000" doc:"The second argument of IGNORE for a new series."`
	TSCompactionPolicy CompactionPolicy `conf:"ts-compaction-policy=" doc:"Rules for each series that TS.ADD, TS.INCRBY or TS.DECRBY creates, as aggregator:bucket:retention[:alignment], separated by semicolons."`
	TSChunkSize        ChunkSize        `conf:"ts-chunk-size-bytes=4096" doc:"The CHUNK_SIZE of a new series, which only Redis uses when it loads the series."`
	TSEncoding         string           `conf:"ts-encoding=compressed" is:"compressed|uncompressed" doc:"The ENCODING, in dumps, of the series that ts-compaction-policy creates."`

	SearchDefaultDialect      int           `section:"Search" conf:"search-default-dialect=1" is:"1..4" doc:"The DIALECT of a query that names none."`
	SearchDefaultScorer       string        `conf:"search-default-scorer=BM25STD" is:"BM25STD|BM25STD.NORM|BM25STD.TANH|BM25|TFIDF|TFIDF.DOCNORM|DISMAX|DOCSCORE|HAMMING" doc:"The SCORER of a query that names none."`
	SearchTanhFactor          int           `conf:"search-bm25std-tanh-factor=4" is:"1..10000" doc:"What BM25STD.TANH divides scores by."`
	SearchTimeout             time.Duration `conf:"search-timeout=500" is:"ms" doc:"The TIMEOUT of a query that names none, if search-on-timeout is fail. 0 means no limit, whatever that is."`
	SearchOnTimeout           string        `conf:"search-on-timeout=return" is:"return|fail|return-strict|return_strict" doc:"With fail, a query ends in an error after search-timeout. Otherwise it goes on up to search-time-limit, as no reply is ever partial."`
	SearchTimeLimit           time.Duration `conf:"search-time-limit=30000" is:"ms" doc:"The TIMEOUT of a query that names none, unless search-on-timeout is fail. 0 means none."`
	SearchWithoutStemmer      bool          `conf:"search-without-stemmer=no" doc:"Answers queries in a language that has no stemmer here by whole words, which finds fewer documents than Redis."`
	SearchMinPrefix           int           `conf:"search-min-prefix=2" is:"1.." doc:"Fewest bytes of a prefix, suffix or infix that matches anything."`
	SearchMaxPrefixExpansions int           `conf:"search-max-prefix-expansions=200" is:"1.." doc:"Most words or tags that one pattern or fuzzy term stands for."`
	SearchMaxSearchResults    int           `conf:"search-max-search-results=1000000" is:"-1.." doc:"Greatest offset and count in the LIMIT of FT.SEARCH. -1 means no limit."`
	SearchMaxAggregateResults int           `conf:"search-max-aggregate-results=2147483648" is:"-1.." doc:"Greatest count in the LIMIT of FT.AGGREGATE. -1 means no limit."`
	SearchCursorMaxIdle       time.Duration `conf:"search-cursor-max-idle=300000" is:"ms 1.." doc:"Longest that a cursor of FT.AGGREGATE is kept without use."`
	SearchIndexCursorLimit    int           `conf:"search-index-cursor-limit=128" doc:"Most cursors on one index."`
	SearchExportDefinitions   bool          `conf:"search-export-definitions=yes" is:"own" doc:"Put indexes and dictionaries in snapshots and the replication stream as Redis's search module does. A Redis or Valkey without that module cannot read those. With no, every server passes over them but Redstart."`

	Dir                      string        `section:"Persistence" conf:"dir=." is:"protected" doc:"The data directory. Relative paths in other settings start here."`
	DBFilename               string        `conf:"dbfilename=dump.rdb" is:"protected" doc:"Name of the snapshot file."`
	Save                     SavePoints    `conf:"save=3600 1 300 100 60 10000" doc:"Pairs of seconds and changes after which to take a snapshot. Empty means never."`
	AppendOnly               bool          `conf:"appendonly=yes" doc:"Record every write in the journal before acknowledging it."`
	AppendFsync              string        `conf:"appendfsync=everysec" is:"everysec|always|no" doc:"When the journal is synced to the disk."`
	AppendFilename           string        `conf:"appendfilename=appendonly.aof" is:"fixed" doc:"Name of a Redis append-only file to import."`
	AppendDirname            string        `conf:"appenddirname=appendonlydir" is:"fixed" doc:"Directory of Redis append-only files to import."`
	AutoAOFRewritePercentage int           `conf:"auto-aof-rewrite-percentage=100" is:"0..2147483647" doc:"Compact the journal when it reaches this percentage of the last snapshot. 0 means never."`
	AutoAOFRewriteMinSize    int64         `conf:"auto-aof-rewrite-min-size=64mb" is:"bytes" doc:"Do not compact a journal smaller than this."`
	JournalRetention         time.Duration `conf:"journal-retention=0" is:"s 0..2147483647 own" doc:"How long the log and the snapshot that a compaction replaces are kept, for redstart rewind."`
	StopWritesOnBgsaveError  bool          `conf:"stop-writes-on-bgsave-error=yes" doc:"Refuse writes while snapshots fail."`
	ReplayErrors             string        `conf:"replay-errors=stop" is:"stop|skip fixed own" doc:"What a start does when a command in the journal or an append-only file fails."`
	RDBKeySaveDelay          time.Duration `conf:"rdb-key-save-delay=0" is:"us -2147483648..2147483647 hidden" doc:"Slow snapshots down by this much for each key, to test with."`
	ShutdownOnSigint         ShutdownFlags `conf:"shutdown-on-sigint=default" doc:"The options of SHUTDOWN that SIGINT stands for."`
	ShutdownOnSigterm        ShutdownFlags `conf:"shutdown-on-sigterm=default" doc:"The options of SHUTDOWN that SIGTERM stands for."`

	ReplicaOf             HostPort      `section:"Replication" conf:"replicaof,slaveof=" is:"fixed" doc:"Host and port of the master to follow."`
	MasterAuth            string        `conf:"masterauth,primaryauth=" is:"secret" doc:"Password for the master."`
	MasterUser            string        `conf:"masteruser,primaryuser=" is:"secret" doc:"User name for the master."`
	ReplicaReadOnly       bool          `conf:"replica-read-only,slave-read-only=yes" doc:"A replica refuses writes from clients."`
	ReplicaServeStaleData bool          `conf:"replica-serve-stale-data,slave-serve-stale-data=yes" doc:"A replica answers reads while cut off from its master."`
	ReplicaPriority       int           `conf:"replica-priority,slave-priority=100" is:"0..2147483647" doc:"Sentinel promotes the replica with the lowest figure, and never one with 0."`
	ReplicaAnnounced      bool          `conf:"replica-announced=yes" doc:"Sentinel may name this replica to clients."`
	ReplicaAnnounceIP     string        `conf:"replica-announce-ip,slave-announce-ip=" doc:"Address that a replica reports to its master."`
	ReplicaAnnouncePort   int           `conf:"replica-announce-port,slave-announce-port=0" is:"0..65535" doc:"Port that a replica reports to its master."`
	ReplBacklogSize       int64         `conf:"repl-backlog-size=1mb" is:"bytes 1.." doc:"History kept so that a replica can resume without a full copy."`
	ReplBacklogTTL        time.Duration `conf:"repl-backlog-ttl=3600" is:"s" doc:"How long a master without replicas goes on keeping that history. 0 means for ever."`
	ReplJournalLimit      int64         `conf:"repl-journal-limit=16gb" is:"bytes" doc:"Most journal kept on disk for a replica that is behind, which is dropped beyond that. 0 means no limit."`
	ShutdownTimeout       time.Duration `conf:"shutdown-timeout=10" is:"s 0..2147483647" doc:"How long a master that is shutting down waits for its replicas to catch up."`
	ReplTimeout           time.Duration `conf:"repl-timeout=60" is:"s 1..2147483647" doc:"Silence after which a replication link is dropped."`
	ReplPingReplicaPeriod time.Duration `conf:"repl-ping-replica-period,repl-ping-slave-period=10" is:"s 1..2147483647" doc:"How often a master pings its replicas."`
	MinReplicasToWrite    int           `conf:"min-replicas-to-write,min-slaves-to-write=0" is:"0..2147483647" doc:"Refuse writes with fewer healthy replicas than this."`
	MinReplicasMaxLag     time.Duration `conf:"min-replicas-max-lag,min-slaves-max-lag=10" is:"s 0..2147483647" doc:"Longest silence of a replica that counts as healthy."`

	Group                string        `section:"Group" conf:"group=" is:"fixed own" doc:"The members of the group as host:port, separated by commas, this server among them."`
	GroupAddress         string        `conf:"group-address=" is:"fixed own" doc:"Which of those is this server, if its port and network interfaces do not tell."`
	GroupName            string        `conf:"group-name=redstart" is:"fixed own" doc:"The service name that Sentinel clients ask for."`
	GroupSecret          string        `conf:"group-secret=" is:"secret fixed own" doc:"Secret of at least 16 characters by which members know each other."`
	GroupTLS             bool          `conf:"group-tls=no" is:"fixed own" doc:"Members know each other by their tls-cert-file instead."`
	GroupListenPort      int           `conf:"group-listen-port=0" is:"0..65535 fixed own" doc:"Where to listen for members, if something forwards the port plus 10000 there."`
	GroupElectionTimeout time.Duration `conf:"group-election-timeout=500" is:"ms 100..60000 fixed own" doc:"Silence after which a leader is replaced. An election starts within twice this."`
	ClusterEnabled       bool          `conf:"cluster-enabled=no" is:"fixed" doc:"The group serves a share of the hash slots, as part of a cluster. It needs group."`

	SentinelPort                 int    `conf:"sentinel-port=0" is:"0..65535 fixed own" doc:"A further port on which a member says that it is a Sentinel, for clients that check. It has TLS if port is 0."`
	ClusterAnnounceIP            string `conf:"cluster-announce-ip=" doc:"Address that cluster and Sentinel clients are given for this member, if not that in group."`
	ClusterAnnouncePort          int    `conf:"cluster-announce-port=0" is:"0..65535" doc:"Port that they are given."`
	ClusterAnnounceTLSPort       int    `conf:"cluster-announce-tls-port=0" is:"0..65535" doc:"Port that they are given if group lists the TLS port."`
	ClusterAnnounceHostname      string `conf:"cluster-announce-hostname=" doc:"Host name that they are given."`
	ClusterPreferredEndpointType string `conf:"cluster-preferred-endpoint-type=ip" is:"ip|hostname|unknown-endpoint" doc:"Which of those clients are told to connect to."`

	Daemonize  bool   `section:"Process" conf:"daemonize=no" is:"fixed" doc:"Go into the background once started, unless a supervisor or a container runs the server. Without a logfile, the log is lost."`
	Supervised string `conf:"supervised=no" is:"upstart|systemd|auto|no fixed" doc:"With upstart or auto, Upstart counts as a supervisor. A systemd unit that expects word of readiness always does, and gets it."`
	PidFile    string `conf:"pidfile=" is:"fixed" doc:"File that holds the process id while the server runs. In the background, empty means /var/run/redis.pid."`

	LogLevel                       string        `section:"Observation" conf:"loglevel=notice" is:"debug|verbose|notice|warning|nothing" doc:"The least important messages to log."`
	LogFile                        string        `conf:"logfile=" is:"fixed" doc:"File to log to. Empty means standard output."`
	LogFormat                      string        `conf:"log-format=legacy" is:"legacy|logfmt|json" doc:"Form of log lines. legacy is the same as logfmt."`
	HTTPAddr                       string        `conf:"http-addr=" is:"fixed own" doc:"Address, such as 127.0.0.1:9121, for metrics, health and readiness over HTTP. It asks for no password."`
	HTTPPprof                      bool          `conf:"http-pprof=no" is:"protected own" doc:"Serve Go's profiles on http-addr too."`
	SlowlogLogSlowerThan           time.Duration `conf:"slowlog-log-slower-than,commandlog-execution-slower-than=10000" is:"us -1.." doc:"Commands that run this long enter SLOWLOG. -1 turns it off."`
	SlowlogMaxLen                  int           `conf:"slowlog-max-len,commandlog-slow-execution-max-len=128" doc:"Entries that SLOWLOG keeps."`
	SlowlogEntryMaxArgc            int           `conf:"slowlog-entry-max-argc=32" is:"2..2147483647" doc:"Arguments kept in a SLOWLOG entry."`
	SlowlogEntryMaxStringLen       int           `conf:"slowlog-entry-max-string-len=128" is:"1.." doc:"Bytes kept of each argument in a SLOWLOG entry."`
	LatencyMonitorThreshold        time.Duration `conf:"latency-monitor-threshold=0" is:"ms" doc:"Events that take this long are recorded for LATENCY. 0 turns it off."`
	LatencyTracking                bool          `conf:"latency-tracking=yes" doc:"Keep a histogram of each command's running time."`
	LatencyTrackingInfoPercentiles Percentiles   `conf:"latency-tracking-info-percentiles=50 99 99.9" doc:"The percentiles that INFO latencystats shows."`

	// File is the absolute path of the configuration file, if there is one.
	File string
	// Users holds the user directives, and Renames the rename-command ones.
	Users   []Directive
	Renames []Directive

	// forModules names loadmodule and the modules' settings that were given and are not in the table.
	forModules []string

	// values holds every setting's text, by its place in the table.
	values []value
}

type value struct {
	text     string
	explicit bool
}

// Directive is a line of configuration that another package interprets.
type Directive struct {
	// Args are the words after the directive's name.
	Args []string
	// File and Line say where it was given. The command line is a file whose
	// lines are its flags.
	File string
	Line int
}

// Explicit reports whether the named setting was given by a file, a flag or
// CONFIG SET, as opposed to having its default.
func (s *Settings) Explicit(name string) bool {
	def := table().lookup(name)
	return def != nil && s.values[def.index].explicit
}

// Get returns the named setting as CONFIG GET shows it.
func (s *Settings) Get(name string) (text string, known bool) {
	def := table().lookup(name)
	if def == nil {
		return "", false
	}
	return s.values[def.index].text, true
}

// Path resolves a file name from a setting against Dir.
func (s *Settings) Path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// Ignored names the settings that were given but have no meaning here.
func (s *Settings) Ignored() []string {
	var names []string
	for _, def := range table().all {
		if def.inert() && !def.refused && s.values[def.index].explicit {
			names = append(names, def.names[0])
		}
	}
	return append(names, s.forModules...)
}

// Supervisor names the service manager that waits to hear from the process: systemd, upstart or no.
func (s *Settings) Supervisor() string {
	switch {
	case os.Getenv("NOTIFY_SOCKET") != "":
		return "systemd"
	case os.Getenv("UPSTART_JOB") != "" && (s.Supervised == "upstart" || s.Supervised == "auto"):
		return "upstart"
	}
	return "no"
}

// Mode is what INFO and HELLO call the way in which the server runs.
func (s *Settings) Mode() string {
	if s.ClusterEnabled {
		return "cluster"
	}
	return "standalone"
}
