package registry

import (
	"reflect"
	"slices"

	"github.com/toolrack/toolrack/registry/internal/config"
)

// ConfigFile is a config file found in a host's usual place.
type ConfigFile struct {
	Host string // "Toolrack", "Claude Desktop", "Cursor" and so on
	Path string
}

// FindConfigFiles lists Toolrack's own file in the user's config folder, and other hosts' files that define
// MCP servers. A registry loads only the files that its Options name.
func FindConfigFiles() []ConfigFile {
	var found []ConfigFile
	if own := config.OwnFile(); own != "" {
		found = append(found, ConfigFile{Host: "Toolrack", Path: own})
	}
	for _, file := range config.HostFiles() {
		found = append(found, ConfigFile(file))
	}
	return found
}

// Reload reads the config files again now, and restarts only the servers that changed.
// A registry does this by itself soon after a file changes.
// If a file is broken the last good config stays, and [Snapshot.ConfigError] reports the error too.
func (r *Registry) Reload() error {
	r.loading.files.Lock()
	defer r.loading.files.Unlock()
	files, err := config.Load(r.opts.ConfigFiles, r.opts.Limits.ConfigBytes)
	if err != nil {
		r.opts.Logger.Error("keeping the last good config", "error", err)
		r.update(func() { r.configError = err.Error() })
		return err
	}
	r.update(func() {
		if r.watcher != nil {
			r.watcher.Set(files.Files)
		}
		r.useConfig(files)
		r.reconcile(nil)
	})
	return nil
}

func (r *Registry) useConfig(files *config.Config) {
	for _, warning := range files.Warnings {
		if r.config == nil || !slices.Contains(r.config.Warnings, warning) {
			r.opts.Logger.Warn("config", "warning", warning)
		}
	}
	if r.config == nil || !reflect.DeepEqual(r.config.Tools, files.Tools) {
		r.declared = nil
		for _, tool := range files.Tools {
			r.declared = append(r.declared, defineBuiltin(r.host.Declared(tool)))
		}
	}
	r.config, r.configError = files, ""
}
