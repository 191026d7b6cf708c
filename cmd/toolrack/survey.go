package main

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/registry"
)

// survey tries each server once without disturbing a running Toolrack, and stops them all again.
// It returns early with a snapshot for which enough, if given, is true.
func survey(cmd *cobra.Command, opts registry.Options, enough func(*registry.Snapshot) bool) (*registry.Snapshot, error) {
	opts.Passive = true
	reg, err := registry.Open(cmd.Context(), opts)
	if err != nil {
		return nil, err
	}
	defer reg.Close()

	const firstNotice, laterNotices = time.Second, 5 * time.Second
	began, notice := time.Now(), time.After(firstNotice)
	for {
		snapshot := reg.Snapshot()
		if snapshot.Ready() || enough != nil && enough(snapshot) {
			return snapshot, nil
		}
		select {
		case <-cmd.Context().Done():
			return nil, cmd.Context().Err()
		case <-snapshot.Superseded():
		case <-notice:
			waiting := slices.DeleteFunc(snapshot.Servers(), func(s *registry.Server) bool { return s.State != "connecting" })
			say(cmd.ErrOrStderr(), "Waiting for %s (%s)", shorten(namesOf(waiting), 200), time.Since(began).Round(time.Second))
			notice = time.After(laterNotices)
		}
	}
}
