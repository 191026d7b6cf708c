package private

// AdoptOptions say what [Adopt] moves. Target, StateDir and Command are required.
type AdoptOptions struct {
	// Target is a host's name, such as "codex", or the path of its config file. A name stands for the user's files
	// and those of the project in the working directory.
	Target string
	// StateDir keeps the backups, and the record that Undo needs.
	StateDir string
	// Command is the program and arguments with which a host reaches Toolrack, such as toolrack stdio --start.
	// Adopt adds --host and --profile.
	Command []string
	// Env holds the variables that the host must set for Command.
	Env map[string]string
	// DryRun changes no file.
	DryRun bool
	// Undo puts the servers back.
	Undo bool
}

// An Adoption is what became of one of a host's servers.
type Adoption struct {
	File   string // the host's file
	Server string // its name there
	// Outcome is "moved", "merged" (with the same server in Toolrack's file), "stays" or, after Undo, "restored".
	Outcome string
	As      string // its name in Toolrack's file
	Profile string // the profile that has its tools
	Reason  string // why it stays where it is, or why Toolrack's file keeps one that was restored
	Backup  string // a copy of File as it was, if this call moved any server out of it
}
