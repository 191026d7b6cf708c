package main

import "testing"

func TestDurationsTakeDays(t *testing.T) {
	for text, want := range map[string]string{"90d": "90d", "720h": "30d", "36h": "36h0m0s", "0": "0s", "30": "", "d": "", "-1d": "", "999999d": ""} {
		var d duration
		if err := d.Set(text); (err != nil) != (want == "") || err == nil && d.String() != want {
			t.Errorf("%s: got %s and %v, want %q", text, &d, err, want)
		}
	}
}
