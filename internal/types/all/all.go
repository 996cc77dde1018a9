// Package all lists the data types. Importing it registers them.
package all

import (
	_ "github.com/redstartdb/redstart/internal/types/array/arraycmd"
	_ "github.com/redstartdb/redstart/internal/types/bloom/bloomcmd"
	_ "github.com/redstartdb/redstart/internal/types/countmin/countmincmd"
	_ "github.com/redstartdb/redstart/internal/types/cuckoo/cuckoocmd"
	_ "github.com/redstartdb/redstart/internal/types/hash/hashcmd"
	_ "github.com/redstartdb/redstart/internal/types/json/jsoncmd"
	_ "github.com/redstartdb/redstart/internal/types/list/listcmd"
	_ "github.com/redstartdb/redstart/internal/types/series/seriescmd"
	_ "github.com/redstartdb/redstart/internal/types/set/setcmd"
	_ "github.com/redstartdb/redstart/internal/types/str/stringcmd"
	_ "github.com/redstartdb/redstart/internal/types/stream/streamcmd"
	_ "github.com/redstartdb/redstart/internal/types/suggest/suggestcmd"
	_ "github.com/redstartdb/redstart/internal/types/tdigest/tdigestcmd"
	_ "github.com/redstartdb/redstart/internal/types/topk/topkcmd"
	_ "github.com/redstartdb/redstart/internal/types/vectorset/vectorsetcmd"
	_ "github.com/redstartdb/redstart/internal/types/zset/zsettype"
)
