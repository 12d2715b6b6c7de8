package feed

import (
	"strings"

	"github.com/tidwall/gjson"
)

// openMISP reads the attributes that are marked for detection, wherever they stand.
func openMISP(w *walker) func(gjson.Result) error {
	p := w.parser
	return w.eachObject(func(o *object) error {
		if isYes(o.Get("deleted").String()) || isAny(o.key, "ShadowAttribute RelatedAttribute RelatedEvent") {
			o.isWithdrawn = true
		}
		value, detects, kind := o.Get("value").Str, o.Get("to_ids"), o.Get("type").Str
		first, second, _ := strings.Cut(strings.TrimSpace(value), "|")
		texts := []string{first, second}
		switch {
		case value == "" || o.key != "Attribute" && o.key != "" && !detects.Exists():
			return nil
		case o.isWithdrawn || detects.Exists() && !isYes(detects.String()):
			return p.other()
		case isAny(kind, "ip-src ip-dst ip-src|port ip-dst|port domain hostname hostname|port email email-src email-dst email-reply-to"):
			texts = texts[:1]
		case kind != "domain|ip":
			return p.other()
		}
		return p.judge(o.line, value, p.add(blocks, texts...))
	})
}
