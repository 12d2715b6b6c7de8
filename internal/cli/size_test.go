package cli

import "testing"

func TestSizeFlag(t *testing.T) {
	for text, want := range map[string]size{
		"1000": 1000, "4GB": 4e9, "1.5g": 1.5e9, "512 MiB": 512 << 20, "2e3kB": 2e6,
	} {
		var got size
		if err := got.UnmarshalText([]byte(text)); got != want || err != nil {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "-1GB", "GB", "4i", "1,5GB", "1e99"} {
		if new(size).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q passed", text)
		}
	}
}
