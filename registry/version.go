package registry

import (
	"reflect"
	"runtime/debug"
	"strings"
)

// Version is the version of Toolrack in this program, as the Go toolchain recorded it, or "devel".
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	path := strings.TrimSuffix(reflect.TypeFor[Options]().PkgPath(), "/registry")
	for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
		if module.Path == path && strings.HasPrefix(module.Version, "v") {
			return module.Version
		}
	}
	return "devel"
}
