package admin

import (
	"os"
	"strings"
	"testing"

	"github.com/redstartdb/redstart/internal/testpeer"
)

func TestCommandsThatAreAbsentOrValkeys(t *testing.T) {
	const settings = "rename-command PFDEBUG \"\"\nrename-command JSON.DEBUG x\nuser ann on >pw ~* alldbs +@all -pfselftest -module|load -@bloom -client|capa\n"
	path := write(t, settings)
	addr, err := start(t, plain, path)
	check(t, err)
	c := dial(t, addr)
	c.expect("CLIENT CAPA redirect", "+OK")
	c.expect("CLIENT KILL TYPE primary", ":0")
	c.expect("ACL DRYRUN ann CLIENT CAPA redirect", "no permissions")
	c.expect("ACL LIST", "+@all -pfselftest -module|load -@bloom -client|capa")
	c.expect("INFO", "module:name=search,ver=", "latest_fork_usec:0")
	if strings.Contains(c.do("INFO memory"), "allocator_frag_bytes:-") {
		t.Error("the allocator holds less than it has handed out")
	}
	c.expect("CONFIG REWRITE", "+OK")
	if text, err := os.ReadFile(path); !strings.HasPrefix(string(text), settings) {
		t.Errorf("the file has become %s, %v", text, err)
	}
	if _, err := start(t, plain, write(t, "rename-command PFDEBGU x")); err == nil || !strings.Contains(err.Error(), "PFDEBGU") {
		t.Errorf("a typo in a rename: %v", err)
	}
}

func TestRulesMayNameEveryCommandOfThePeers(t *testing.T) {
	addr, err := start(t, plain)
	check(t, err)
	c := dial(t, addr)
	for _, peer := range []testpeer.Kind{testpeer.Redis, testpeer.Valkey} {
		names, err := dial(t, peer.Start(t).Addr).Do("COMMAND", "LIST")
		check(t, err)
		for _, name := range names.Strings() {
			c.expect("ACL SETUSER ann reset -"+name, "+OK")
		}
	}
}

func TestUserConfinedToDatabases(t *testing.T) {
	addr, err := start(t, plain, "--user", "ann", "on", ">pw", "~*", "+@all", "db=1", "(+select +get ~* db=2)")
	check(t, err)
	c := dial(t, addr)
	const refused = "No permissions to access database"
	c.expect("ACL GETUSER ann", "$databases $db=1")
	c.expect("AUTH ann pw; GET k", refused)
	c.expect("SELECT 1; SET k v", "+OK")
	for _, command := range []string{"SELECT 0", "MOVE k 0", "COPY k k DB 3", "SWAPDB 1 0", "FLUSHALL", `EVAL "redis.call('select',0)" 0`} {
		c.expect(command, refused)
	}
	c.expect("MULTI; SELECT 2; SET k v; EXEC", "-NOPERM")
	c.expect("GET k", "_")
}
