package builtin

import (
	"context"
	"io/fs"
	"os"
)

// lock does nothing: Windows cannot lock a folder, so only one Toolrack's own
// editors take turns.
func (*workspace) lock(context.Context) (unlock func(), err error) { return func() {}, nil }

// keepOwner does nothing: a new file takes its access list from its folder.
func keepOwner(*os.File, fs.FileInfo) {}
