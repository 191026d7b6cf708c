package accept

import "testing"

func TestGzip(t *testing.T) {
	for header, want := range map[string]bool{
		"gzip": true, "br, GZIP": true, "br, gzip ; Q=0.5": true,
		"": false, "br": false, "x-gzip-like": false, "gzip;q=0, br": false, "gzip; q=0.000": false, "gzip;q=high": false,
	} {
		if got := Gzip(header); got != want {
			t.Errorf("Gzip(%q) = %t, want %t", header, got, want)
		}
	}
}
