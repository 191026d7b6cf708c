package api

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/internal/oauthclient"
)

const (
	methodQuery = "QUERY"
	callRoute   = "/api/v2/tools/:name/call"
)

func (h *handler) route() {
	get := func(path string, serve echo.HandlerFunc) {
		h.Match([]string{http.MethodGet, http.MethodHead}, path, serve)
	}
	read, call, admin := h.admitted(auth.Read, unconfined), h.admitted(auth.Call, unconfined), h.admitted(auth.Admin, unconfined)
	// These take an agent's own token too, and ?agent=.
	agentRead := func(next action) echo.HandlerFunc { return h.admitted(auth.Read, confinedToo)(h.byAgent(next)) }
	agentCall := func(next action) echo.HandlerFunc { return h.admitted(auth.Call, confinedToo)(h.byAgent(next)) }
	history := func(next action) echo.HandlerFunc { return h.admitted(auth.Call, confinedToo)(h.byAgentsCalls(next)) }

	get("/healthz", h.health)
	get("/readyz", h.readiness)
	get("/openapi.yaml", h.openAPI)
	get(resourceMetadataPath, h.resourceMetadata)
	get(resourceMetadataPath+"/mcp", h.resourceMetadata)
	get("/oidc/client", h.signInClient)
	h.POST("/oidc/authorize", h.beginSignIn)
	h.POST("/oidc/token", h.redeemSignIn)
	h.POST("/oidc/revoke", h.revokeSignIn)
	h.GET(oauthclient.CallbackPath, h.finishLogin)
	get(oauthclient.DocumentPath, h.clientMetadata)
	get("/metrics", h.require(auth.Read, unconfined)(h.serveMetrics))
	h.Match([]string{http.MethodGet, http.MethodPost, http.MethodDelete}, "/mcp", h.require(auth.Read, confinedToo)(h.serveMCP)) // it admits each message itself

	get("/api/v2/me", agentRead(h.me))
	get("/api/v2/people", agentRead(h.listPeople))
	get("/api/v2/profiles", read(h.listProfiles))
	h.GET("/api/v2/events", agentRead(h.streamEvents))

	get("/api/v2/tools", agentRead(h.previewable(h.listTools)))
	h.Add(methodQuery, "/api/v2/tools", agentRead(h.previewable(h.queryTools)))
	get("/api/v2/tools/:name", agentRead(h.previewable(h.getTool)))
	h.PATCH("/api/v2/tools/:name", admin(h.unlessLocked(h.patchTool)))
	h.POST(callRoute, h.admitted(auth.Call, confinedToo)(h.auditedCall(h.byAgent(asOwner(h.callTool)))))

	get("/api/v2/servers", agentRead(h.previewable(h.listServers)))
	h.POST("/api/v2/servers", admin(h.unlessLocked(h.importServers)))
	get("/api/v2/servers/:name", agentRead(h.previewable(h.getServer)))
	h.PUT("/api/v2/servers/:name", admin(h.unlessLocked(h.putServer)))
	h.PATCH("/api/v2/servers/:name", admin(h.unlessLocked(h.patchServer)))
	h.DELETE("/api/v2/servers/:name", admin(h.unlessLocked(h.deleteServer)))
	h.POST("/api/v2/servers/:name/refresh", admin(h.controlServer(h.reg.RefreshServer)))
	h.POST("/api/v2/servers/:name/restart", admin(h.controlServer(h.reg.RestartServer)))
	get("/api/v2/servers/:name/logs", admin(h.serverLogs))
	get("/api/v2/servers/:name/connections", admin(h.listConnections))
	h.DELETE("/api/v2/servers/:name/connections", admin(h.closeConnections))
	h.POST("/api/v2/servers/:name/login", call(forOneself(h.beginLogin)))
	h.POST("/api/v2/servers/:name/login/confirm", call(forOneself(h.confirmLogin)))
	h.DELETE("/api/v2/servers/:name/login", call(h.byCaller(h.logout)))
	h.PUT("/api/v2/servers/:name/credentials", call(forOneself(h.putCredentials)))
	h.DELETE("/api/v2/servers/:name/credentials", call(h.byCaller(h.deleteCredentials)))

	get("/api/v2/explain", agentRead(h.previewable(h.explain)))
	get("/api/v2/agents", agentRead(h.listAgents))
	get("/api/v2/agents/:id", agentRead(h.inPath(h.getAgent)))
	get("/api/v2/agents/:id/timeline", agentRead(h.inPath(h.agentTimeline)))
	h.PUT("/api/v2/agents/:id", call(forOneself(h.putAgent)))
	h.DELETE("/api/v2/agents/:id", call(h.inPath(h.endAgent)))
	h.POST("/api/v2/agents/:id/calls", call(h.inPath(asOwner(h.reportCall))))
	h.POST("/api/v2/agents/:id/token", call(h.inPath(asOwner(h.mintToken))))

	get("/api/v2/prompts", agentRead(h.previewable(h.listPrompts)))
	h.POST("/api/v2/prompts/:name/get", agentCall(asOwner(h.getPrompt)))
	get("/api/v2/resources", agentRead(h.previewable(h.listResources)))
	h.POST("/api/v2/resources/expand", agentRead(h.expandTemplate))
	h.POST("/api/v2/resources/read", agentCall(asOwner(h.readResource)))

	get("/api/v2/questions", agentCall(h.listQuestions))
	h.POST("/api/v2/questions/:id/answer", agentCall(h.answerQuestion))

	get("/api/v2/calls", history(h.listCalls))
	get("/api/v2/calls/:id", history(h.getCall))
	get("/api/v2/stats", history(h.stats))
	get("/api/v2/changes", read(h.listChanges))
	get("/api/v2/audit", admin(h.listAudit))
}
