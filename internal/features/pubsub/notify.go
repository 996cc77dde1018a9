package pubsub

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/redstartdb/redstart/internal/base/mem"
	"github.com/redstartdb/redstart/internal/config"
	"github.com/redstartdb/redstart/internal/engine"
)

// followSettings observes keys only while notify-keyspace-events names anything.
func (h *Hub) followSettings() {
	var stop func()
	apply := func(_, next *config.Settings) error {
		if wanted := next.NotifyKeyspaceEvents != 0; wanted && stop == nil {
			stop = h.engine.Observe(&engine.Observer{
				Changed: h.notify,
				Missed:  func(k *engine.Key) { h.notify(k, engine.Event{Class: config.EventKeyMiss, Name: "keymiss"}) },
			})
		} else if !wanted && stop != nil {
			stop()
			stop = nil
		}
		return nil
	}
	_ = apply(nil, h.engine.Config.Load()) // It refuses nothing.
	h.engine.Config.OnChange(apply)
}

func (h *Hub) notify(k *engine.Key, event engine.Event) {
	wanted := k.Call.Settings.NotifyKeyspaceEvents
	if wanted&event.Class == 0 {
		return
	}
	k.Call.ReadListeners()
	if len(h.clients) == 0 {
		return
	}
	key := mem.String(k.Name())
	publish := func(flag config.KeyspaceEvents, family, subject, payload string) {
		if wanted&flag != 0 {
			channel := "__" + family + "@" + strconv.Itoa(k.DB) + "__:" + subject
			h.Publish(k.Call, mem.StringBytes(channel), mem.StringBytes(payload))
		}
	}
	publish(config.EventKeyspace, "keyspace", key, event.Name)
	publish(config.EventKeyevent, "keyevent", event.Name, key)
	if event.Class != config.EventHash || len(k.Subkeys) == 0 {
		return
	}
	subkeys := counted(k.Subkeys...)
	publish(config.EventSubkeyspace, "subkeyspace", key, event.Name+"|"+subkeys)
	publish(config.EventSubkeyevent, "subkeyevent", event.Name, counted(key)+"|"+subkeys)
	if !strings.Contains(key, "\n") { // The channel would be ambiguous.
		for _, subkey := range k.Subkeys {
			publish(config.EventSubkeyspaceItem, "subkeyspaceitem", key+"\n"+subkey, event.Name)
		}
	}
	publish(config.EventSubkeyspaceEvent, "subkeyspaceevent", event.Name+"|"+key, subkeys)
}

// counted lists texts with their lengths, as in "1:a,2:bc".
func counted(texts ...string) string {
	var list []byte
	for _, text := range texts {
		list = fmt.Appendf(list, ",%d:%s", len(text), text)
	}
	return string(list[1:])
}
