package proc

import (
	"fmt"
	"os"
)

// Ledger is a folder that records running trees, so that those of a Toolrack
// that was killed can be cleared later. Live Toolracks may share a folder.
type Ledger struct{ dir string }

// OpenLedger stops the trees that dead Toolracks left recorded in dir.
func OpenLedger(dir string) (*Ledger, error) {
	l := &Ledger{dir: dir}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		err = l.sweep()
	}
	if err != nil {
		return nil, fmt.Errorf("open the process ledger: %w", err)
	}
	return l, nil
}
