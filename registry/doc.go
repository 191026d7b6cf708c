// Package registry knows what an agent can do right now, and if not, why not.
//
// A [Registry] supervises MCP servers, adds built-in tools, and publishes the result as an immutable
// [Snapshot]. Reading one never waits for a server. [Registry.Call] runs a tool, whatever its origin,
// and records the call. Packages api and panel serve a registry over HTTP.
//
// Expected failures are of type [*Error], with a stable code. Values that a Snapshot returns are
// shared between readers and must not be modified.
package registry
