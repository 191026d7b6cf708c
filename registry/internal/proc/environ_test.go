package proc

import "testing"

func TestEnviron(t *testing.T) {
	for _, name := range []string{"HOME", "https_proxy", "API_KEY", "NPM_CONFIG__AUTH", "TOOLRACK_SECRET"} {
		t.Setenv(name, "outer")
	}
	for _, c := range []struct {
		name string
		env  []string
		want map[string]string
	}{
		{"default", Environ(false, nil, nil), map[string]string{"HOME": "outer", "https_proxy": "outer", "API_KEY": "", "NPM_CONFIG__AUTH": "", "TOOLRACK_SECRET": ""}},
		{"named", Environ(false, []string{"API_KEY", "TOOLRACK_SECRET"}, nil), map[string]string{"API_KEY": "outer", "NPM_CONFIG__AUTH": "", "TOOLRACK_SECRET": ""}},
		{"all", Environ(true, nil, nil), map[string]string{"API_KEY": "outer", "TOOLRACK_SECRET": ""}},
		{"own", Environ(true, nil, map[string]string{"HOME": "own", "TOOLRACK_SECRET": "own"}), map[string]string{"HOME": "own", "TOOLRACK_SECRET": "own"}},
	} {
		for name, want := range c.want {
			if got := getenv(c.env, name); got != want {
				t.Errorf("%s: %s = %q, want %q", c.name, name, got, want)
			}
		}
	}
}
