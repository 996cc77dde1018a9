version: "2"
linters:
  default: standard
  enable:
    - depguard
  settings:
    depguard:
      # One rule for each floor of docs/architecture.md. A floor imports only itself and those below; tests may import any.
      rules:
        unsafe:
          files: ["$all", "!**/internal/base/mem/**"]
          deny:
            - {pkg: unsafe, desc: only internal/base/mem may use unsafe}
        replication:
          list-mode: lax
          files: ["**/internal/replication/**", "!$test"]
          deny: &above
            - {pkg: github.com/redstartdb/redstart/internal/, desc: it is on a higher floor}
          allow:
            - github.com/redstartdb/redstart/internal/replication
            - github.com/redstartdb/redstart/internal/commands
            - github.com/redstartdb/redstart/internal/features
            - github.com/redstartdb/redstart/internal/types
            - github.com/redstartdb/redstart/internal/storage
            - github.com/redstartdb/redstart/internal/engine
            - github.com/redstartdb/redstart/internal/keyspace
            - github.com/redstartdb/redstart/internal/acl
            - github.com/redstartdb/redstart/internal/lua
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        commands:
          list-mode: lax
          files: ["**/internal/commands/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/commands
            - github.com/redstartdb/redstart/internal/features
            - github.com/redstartdb/redstart/internal/types
            - github.com/redstartdb/redstart/internal/storage
            - github.com/redstartdb/redstart/internal/engine
            - github.com/redstartdb/redstart/internal/keyspace
            - github.com/redstartdb/redstart/internal/acl
            - github.com/redstartdb/redstart/internal/lua
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        features:
          list-mode: lax
          files: ["**/internal/features/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/features
            - github.com/redstartdb/redstart/internal/types
            - github.com/redstartdb/redstart/internal/storage
            - github.com/redstartdb/redstart/internal/engine
            - github.com/redstartdb/redstart/internal/keyspace
            - github.com/redstartdb/redstart/internal/acl
            - github.com/redstartdb/redstart/internal/lua
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        types:
          list-mode: lax
          files: ["**/internal/types/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/types
            - github.com/redstartdb/redstart/internal/storage
            - github.com/redstartdb/redstart/internal/engine
            - github.com/redstartdb/redstart/internal/keyspace
            - github.com/redstartdb/redstart/internal/acl
            - github.com/redstartdb/redstart/internal/lua
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        storage:
          list-mode: lax
          files: ["**/internal/storage/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/storage
            - github.com/redstartdb/redstart/internal/engine
            - github.com/redstartdb/redstart/internal/keyspace
            - github.com/redstartdb/redstart/internal/acl
            - github.com/redstartdb/redstart/internal/lua
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!**/enginetest/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/engine
            - github.com/redstartdb/redstart/internal/keyspace
            - github.com/redstartdb/redstart/internal/acl
            - github.com/redstartdb/redstart/internal/lua
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        keyspace:
          list-mode: lax
          files: ["**/internal/keyspace/**", "**/internal/acl/**", "**/internal/lua/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/keyspace
            - github.com/redstartdb/redstart/internal/acl
            - github.com/redstartdb/redstart/internal/lua
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        config:
          list-mode: lax
          files: ["**/internal/config/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/config
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        protocol:
          list-mode: lax
          files: ["**/internal/protocol/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/protocol
            - github.com/redstartdb/redstart/internal/base
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: *above
          allow:
            - github.com/redstartdb/redstart/internal/base
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
