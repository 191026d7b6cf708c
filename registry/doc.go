// Package registry knows what an agent can do right now, and if not, why not.
//
// [Open] starts a [Registry], which supervises MCP servers and adds built-in tools to theirs.
// [Register] adds your own Go functions. Packages api and panel serve a registry over HTTP.
//
// # Reading
//
// [Registry.Snapshot] returns all tools and servers as of one moment, and never waits for a server.
// [Snapshot.Tools] lists and searches, [Snapshot.For] narrows to a profile, and [Format] encodes tools
// for a model's API. To follow changes, wait on [Snapshot.Superseded] and take a new snapshot.
// What a snapshot returns is shared between readers, and must not be modified.
//
// # Calling
//
// [Registry.Call] runs a tool, whatever its origin, and records the call for [Registry.History].
// Expected failures are of type [*Error], with a stable code; a cancelled call returns [context.Canceled].
//
// # Agents and questions
//
// [Registry.PutAgent] gives one conversation its own palette and history. [Registry.View] shows that palette, and
// [Registry.Explain] says why a tool is missing from it. A call may wait for an admin's confirmation, or for the
// answer to its server's request: see [Registry.Questions].
//
// # Trust
//
// A registry authenticates nobody. Methods that take a [Caller] are limited to its profile and its own calls.
// Those that take none, such as [Registry.SetEnabled] and [Registry.PutServer], are meant for admins.
package registry
