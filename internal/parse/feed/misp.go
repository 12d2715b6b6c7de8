package feed

import (
	"strings"

	"github.com/tidwall/gjson"
)

// mispTypes are the types of attribute whose value begins with an entry, and has perhaps a port after it.
const mispTypes = "ip-src ip-dst ip-src|port ip-dst|port domain hostname hostname|port " +
	"email email-src email-dst email-reply-to"

// openMISP reads the attributes that are marked for detection, wherever they stand.
func openMISP(w *walker) func(gjson.Result) error {
	filter := w.newObjectFilter()
	return w.eachObject(func(o *object) error {
		if isYes(o.Get("deleted").String()) || isAny(o.key, "ShadowAttribute RelatedAttribute RelatedEvent") {
			o.isWithdrawn = true
		}
		value, detects := o.Get("value").Str, o.Get("to_ids")
		isAttribute := o.key == "Attribute" || o.key == "" || detects.Exists()
		if value == "" || !isAttribute {
			return nil
		}
		if isPicked, err := filter.picks(o); !isPicked {
			return err
		}
		if o.isWithdrawn || detects.Exists() && !isYes(detects.String()) {
			return w.other()
		}
		first, second, _ := strings.Cut(strings.TrimSpace(value), "|")
		switch kind := o.Get("type").Str; {
		case isAny(kind, mispTypes):
			return w.judge(o.line, value, w.add(blocks, first))
		case kind == "domain|ip":
			return w.judge(o.line, value, w.add(blocks, first, second))
		}
		return w.other()
	})
}
