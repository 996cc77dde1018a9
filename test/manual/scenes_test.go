package manual

import "github.com/redstartdb/redstart/internal/testpeer"

// A scene is what a page takes for granted, and what must be true once it has been followed.
type scene struct {
	bySection bool // each heading starts afresh
	before    func(*reader)
	after     string // commands that must succeed
}

var scenes = map[string]scene{
	"docs/cookbook.md": {bySection: true},
	"docs/cli.md": {before: func(r *reader) {
		r.write("commands.txt", "SET a 1\nSET b 2\n")
		r.write("logo.png", "\x89PNG\r\n")
		r.write("add.lua", "return redis.call('INCRBY', KEYS[1], ARGV[1])")
	}, after: `test "$(redstart-cli GET visits)" = 28`},
	"docs/configuration.md": {before: func(r *reader) {
		r.configure("etc/redis/redis.conf", "")
		r.configure("extra.conf", "maxmemory 2gb\n")
	}},
	"docs/operations.md": {before: func(r *reader) {
		r.configure("etc/redstart/redstart.conf", read(r, "packaging/redstart.conf"))
	}},
	"packaging/README.md": {before: func(r *reader) {
		r.configure("etc/redis.conf", "")
		r.shell("redstart --dir /data")
		r.stop("--dir /data")
	}},
	"docs/durability.md": {before: func(r *reader) {
		r.shell(`systemctl start redstart
			redstart-cli SET greeting hello
			redstart-cli --rdb /backups/dump.rdb
			systemctl stop redstart`)
	}},
	"docs/backup.md": {before: func(r *reader) {
		r.shell(`redstart --port 7001 --dir group --group 127.0.0.1:7001
			redstart --port 6380 --dir spare
			systemctl start redstart
			redstart-cli SET cart:17 "3 apples"
			redstart-cli -p 7001 ROLE # repeat until it shows master`)
	}, after: `redstart-cli GET cart:17 # repeat until it shows 3 apples
		redstart-cli -p 7001 GET cart:17 # repeat until it shows 3 apples
		redstart-cli -p 6380 GET cart:17 # repeat until it shows 3 apples`},
	"docs/moving-keys.md": {before: func(r *reader) {
		r.shell(`redstart --port 6380 --dir target --requirepass secret
			redstart`)
	}, after: `redstart-cli -p 6380 -a secret GET user:2 # repeat until it shows Bo`},
	"docs/moving-from-redis.md": {bySection: true, before: startOldRedis},
}

// startOldRedis starts the hosts "old" and "new". The old one has a key, and keeps its files where Debian's package does.
func startOldRedis(r *reader) {
	r.ports[oldPort] = testpeer.Redis.Start(r, "--dir", r.dir+"/var/lib/redis", "--repl-diskless-sync-delay", "0").Port
	r.configure("etc/redis/redis.conf", "daemonize yes\nio-threads 4\nlogfile /var/log/redis/redis.log\n")
	r.shell(`systemctl start redstart
		redstart-cli -h old SET greeting hello`)
}
