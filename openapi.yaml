openapi: 3.1.0
info:
  title: Toolrack
  version: "2"
  summary: What can this agent do right now, and if not, why not?
  description: |
    Requests carry `Authorization: Bearer <JWT>`; `toolrack token` prints one. The scopes nest: `read` lists,
    `call` also runs things and sees its own calls, `admin` also changes things and sees everything.
    Admin is as powerful as a shell. A token's profile decides which tools exist for it, on every route.

    Later versions may add fields. JSON from servers and callers keeps its key order and number digits.
    Every GET that is not a stream also answers HEAD. Integers have at most 64 bits. An empty query parameter is taken
    as absent, and a `null` in a body as an empty value, unless its description says otherwise. An empty text for an optional
    choice, such as `scope`, picks the default.
servers:
  - url: .
security:
  - bearer: [read]
paths:
  /api/v2/tools:
    get:
      operationId: listTools
      summary: List the tools, built-ins first and then by name, or best first with `q`
      description: Unavailable and switched-off tools are marked, never hidden. The answer never waits for a server.
      parameters: &listParameters
        - {name: q, in: query, schema: {type: string}, description: "Ranked search, by words, and by meaning too if the server has an embeddings model. Includes every tool whose name, description or block type contains the text."}
        - {name: name, in: query, schema: {type: array, items: {type: string}}, description: A name or alias. Repeatable.}
        - {name: server, in: query, schema: {type: string}}
        - {name: kind, in: query, schema: {$ref: "#/components/schemas/Kind"}}
        - {name: block_type, in: query, schema: {type: string}}
        - {name: is_mcp, in: query, schema: {type: boolean}}
        - {name: is_available, in: query, schema: {type: boolean}}
        - {name: enabled, in: query, schema: {type: boolean}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0}, description: "Default: all."}
        - {name: offset, in: query, schema: {type: integer, minimum: 0}}
        - name: fields
          in: query
          explode: false
          schema: {type: array, items: {type: string}}
          description: Only these fields of each tool. May also name `input_schema`, `output_schema`, `annotations`, `diff`, `diff_summary` and `breaking`.
        - name: format
          in: query
          schema: {$ref: "#/components/schemas/Format"}
          description: The callable tools alone, with an agent's usable own tools, under their aliases, in the shape of that API. Not with `fields`.
        - $ref: "#/components/parameters/Profile"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Owner"
        - {name: If-None-Match, in: header, schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Tools"}
        "304": {description: The ETag is still current.}
        default: {$ref: "#/components/responses/Error"}
    x-query:
      operationId: queryTools
      summary: The QUERY method, which OpenAPI 3.1 cannot express. It takes the parameters of GET, and filters in a body
      parameters: *listParameters
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ToolQuery"}
      responses:
        "200": {$ref: "#/components/responses/Tools"}
        "304": {description: The ETag is still current.}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/tools/{name}:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: getTool
      summary: One tool, with its schemas and form
      description: A 404 names near matches, and the diagnosis of the server that should have had the tool.
      parameters:
        - name: refresh
          in: query
          schema: {type: boolean}
          description: Ask the server first, for up to 5 s. If that fails or it is sleeping, the known definition comes back `stale`, with `refresh_error`.
        - $ref: "#/components/parameters/Profile"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Owner"
      responses:
        "200": {$ref: "#/components/responses/Tool"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: patchTool
      summary: Switch a tool on or off, or approve a pinned server's tool
      security: [bearer: [admin]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              additionalProperties: false
              properties:
                enabled: {type: [boolean, "null"], description: Null removes the switch.}
                approved: {type: string, description: The digest that was reviewed. `conflict` if the definition has moved on.}
      responses:
        "200": {$ref: "#/components/responses/Tool"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/tools/{name}/call:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: callTool
      summary: Call a tool, once
      description: |
        A refused call never reaches the tool. A result with `isError` is still a 200. Hanging up cancels the call.
        If the tool has `needs_confirmation`, the call first waits until an admin answers its question.
      security: [bearer: [call]]
      parameters:
        - {name: format, in: query, schema: {$ref: "#/components/schemas/Format"}, description: "Adds `message` to the answer, and to an error."}
        - $ref: "#/components/parameters/Agent"
        - {name: tool_call_id, in: query, schema: {type: string}, description: "The id of the model's call. Only with `format`, and required unless that is `gemini`."}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                arguments: {type: [object, "null", string], additionalProperties: true, description: "A string, which holds the object as JSON, needs `repair`."}
                repair: {type: boolean, default: false, description: 'Repair arguments that would be refused, such as "7" for an integer, if only one reading fits the schema.'}
                interactive: {type: boolean, default: false, description: "Turn the server's elicitations into questions, and wait for their answers."}
      responses:
        "200":
          description: The tool's answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Answer"}
            text/event-stream:
              schema:
                type: string
                description: |
                  Sent on `Accept: text/event-stream`: `progress` events `{progress, total, message}`, `question` (a Question) and
                  `question_closed` `{id}`, then `result` (an Answer) or `error` (an Error). A failure before the first event is an ordinary error response.
        default: {$ref: "#/components/responses/Error"}
  /api/v2/servers:
    get:
      operationId: listServers
      summary: The MCP servers, with their health
      parameters: [$ref: "#/components/parameters/Profile", $ref: "#/components/parameters/Agent", $ref: "#/components/parameters/Owner"]
      responses:
        "200":
          description: The servers by name.
          content:
            application/json:
              schema:
                type: object
                required: [servers, config_error, store_error, warnings]
                properties:
                  servers: {type: array, items: {$ref: "#/components/schemas/Server"}}
                  config_error: {type: [string, "null"], description: Why the config files could not be loaded again. The last good config is in use.}
                  store_error: {type: [string, "null"], description: "Why the store takes no writes, or that it is damaged, and the way out. Only an admin's names files and hosts."}
                  warnings: {$ref: "#/components/schemas/Strings"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: importServers
      summary: Add the servers in a piece of config, such as one from a README
      description: If one is invalid or its name is taken, none is added.
      security: [bearer: [admin]]
      requestBody:
        required: true
        content:
          "*/*":
            schema: {description: "Config text of any supported host, in JSON, YAML or TOML."}
      responses:
        "201":
          description: The added servers, which connect in the background.
          content:
            application/json:
              schema:
                type: object
                required: [servers]
                properties:
                  servers: {type: array, items: {$ref: "#/components/schemas/Server"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/servers/{name}:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: getServer
      summary: One server
      parameters: [$ref: "#/components/parameters/Profile", $ref: "#/components/parameters/Agent", $ref: "#/components/parameters/Owner"]
      responses: &serverResponses
        "200":
          description: The server as it is now.
          headers:
            ETag: {required: true, schema: {type: string}, description: The server's `etag`.}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Server"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putServer
      summary: Add or replace a server that is kept in the store
      description: "`conflict` for a server that a file defines. A value that is sent back masked keeps the stored one."
      security: [bearer: [admin]]
      parameters:
        - {name: If-Match, in: header, schema: {type: string}, description: "The `etag` that you read. If the server has been changed or removed since, the answer is 412."}
        - {name: If-None-Match, in: header, schema: {type: string}, description: "With `*`, the answer is 412 if the server exists."}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: true, description: One `mcpServers` entry., examples: [{command: my-server, args: [--stdio]}]}
      responses: *serverResponses
    patch:
      operationId: patchServer
      summary: Approve a pinned server's instructions
      security: [bearer: [admin]]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [approved]
              additionalProperties: false
              properties:
                approved: {type: string, description: The digest in `held_instructions`. `conflict` if they have moved on.}
      responses: *serverResponses
    delete:
      operationId: deleteServer
      summary: Stop and remove a server that is kept in the store
      security: [bearer: [admin]]
      responses: &emptyResponses
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/servers/{name}/refresh:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: refreshServer
      summary: List again now, waking a sleeping server. The state and diagnosis say how it went
      security: [bearer: [admin]]
      responses: *serverResponses
  /api/v2/servers/{name}/restart:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: restartServer
      summary: Reconnect now. The state and diagnosis say how it went
      security: [bearer: [admin]]
      responses: *serverResponses
  /api/v2/servers/{name}/logs:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: getServerLogs
      summary: Recent stderr and protocol traffic, masked
      security: [bearer: [admin]]
      parameters:
        - {name: after, in: query, schema: {type: integer, minimum: 0}, description: Only entries with a higher `seq`.}
      responses:
        "200":
          description: The entries, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [logs]
                properties:
                  logs:
                    type: array
                    items:
                      type: object
                      required: [seq, at, stream, text]
                      properties:
                        seq: {type: integer, format: int64}
                        at: {$ref: "#/components/schemas/Time"}
                        stream: {type: string, enum: [stderr, stdout, sent, received, note]}
                        text: {type: string}
                        caller: {type: string, description: "Whose connection it is from, on a server that is not shared."}
                        agent: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/servers/{name}/connections:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: listConnections
      summary: The connections that callers and agents have to a server that is not shared, on this replica, and the callers' accounts
      security: [bearer: [admin]]
      responses:
        "200":
          description: The connections, oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [connections, accounts]
                properties:
                  accounts:
                    type: array
                    description: The callers who have signed in or set credentials, by name.
                    items:
                      type: object
                      required: [caller, signed_in, credentials, changed_at, state, problem, tools, held]
                      properties:
                        caller: {type: string}
                        signed_in: {type: boolean}
                        credentials: {$ref: "#/components/schemas/Strings", description: The names of those that it has set.}
                        changed_at: {$ref: "#/components/schemas/Time"}
                        state: {type: string, description: Of the server as this caller has it.}
                        problem: {type: string, description: "Why it is not working, or empty."}
                        tools: {type: integer}
                        held: {type: integer}
                  connections:
                    type: array
                    items:
                      type: object
                      required: [caller, agent, state, opened_at, last_used, busy, problem]
                      properties:
                        caller: {type: string}
                        agent: {type: string, description: Empty if it is the caller's own.}
                        state: {type: string, description: As a server's.}
                        opened_at: {$ref: "#/components/schemas/Time"}
                        last_used: {$ref: "#/components/schemas/Time"}
                        busy: {type: boolean, description: "It has a call running, or a subscription."}
                        problem: {type: string, description: "Why it is not working, or empty."}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: closeConnections
      summary: Close the connections of a caller or an agent. Their running calls fail, and the next call opens a new one
      description: At least one of the parameters is required.
      security: [bearer: [admin]]
      parameters:
        - {name: caller, in: query, schema: {type: string}}
        - {name: agent, in: query, schema: {type: string}}
      responses: *emptyResponses
  /api/v2/servers/{name}/login:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: beginLogin
      summary: Begin an OAuth sign-in to a server
      description: >-
        A shared server needs the admin scope. On any other, the sign-in is the caller's own, and its token needs a name. It is then
        completed by itself only in a browser that has the cookie of this response. Any other browser shows a code for `login/confirm`.
      security: [bearer: [call], bearer: [admin]]
      responses:
        "200":
          description: The address to open in a browser. After the sign-in, the server connects by itself.
          content:
            application/json:
              schema: {type: object, required: [url], properties: {url: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: logout
      summary: Forget the caller's own OAuth tokens for a server, or as an admin those of a shared server
      security: [bearer: [call], bearer: [admin]]
      parameters:
        - {name: caller, in: query, schema: {type: string}, description: An admin can sign another caller out.}
      responses: *emptyResponses
  /api/v2/servers/{name}/login/confirm:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: confirmLogin
      summary: Complete the caller's own sign-in with the code that the browser shows
      security: [bearer: [call]]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [code], properties: {code: {type: string}}}
      responses: *emptyResponses
  /api/v2/servers/{name}/credentials:
    parameters: [$ref: "#/components/parameters/Name"]
    put:
      operationId: setCredentials
      summary: Set the caller's own values for a server's `${credential:NAME}`
      description: >-
        The token needs a name. Names that are left out keep their values, and no route reads one back. A change closes the caller's
        connections, and the answer waits up to ten seconds for the server to list the caller's tools.
      security: [bearer: [call]]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, minProperties: 1, additionalProperties: {type: string, minLength: 1}}
      responses: *emptyResponses
    delete:
      operationId: deleteCredentials
      summary: Remove the caller's own values for a server
      security: [bearer: [call]]
      parameters:
        - {name: caller, in: query, schema: {type: string}, description: An admin can remove another caller's.}
      responses: *emptyResponses
  /api/v2/explain:
    get:
      operationId: explainTool
      summary: Whether a tool can be used, and if not, why not and what to do
      description: A tool that the caller may not know of is an `unknown_tool`.
      parameters:
        - {name: tool, in: query, required: true, schema: {type: string, minLength: 1}, description: Any name or alias.}
        - {name: at, in: query, schema: {$ref: "#/components/schemas/Time"}, description: Answer for this moment of the agent's life. Only with `agent`. A time in the future means now.}
        - $ref: "#/components/parameters/Profile"
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Owner"
      responses:
        "200":
          description: The answer.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Explanation"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/agents:
    get:
      operationId: listAgents
      summary: The caller's agents, or everyone's for an admin. Active ones come first, and then the newest
      parameters:
        - {name: state, in: query, schema: {type: string, enum: [active, gone]}}
        - {name: caller, in: query, schema: {type: string}, description: Only this caller's agents.}
        - {name: max_results, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 10000}}
      responses:
        "200":
          description: The agents.
          content:
            application/json:
              schema:
                type: object
                required: [agents]
                properties:
                  agents: {type: array, items: {$ref: "#/components/schemas/Agent"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/agents/{id}:
    parameters: [$ref: "#/components/parameters/AgentID"]
    get:
      operationId: getAgent
      summary: One agent
      parameters: [$ref: "#/components/parameters/Owner"]
      responses: &agentResponses
        "200":
          description: The agent as it is now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Agent"}
        default: {$ref: "#/components/responses/Error"}
    put:
      operationId: putAgent
      summary: Register or replace one of the caller's agents, and renew its lease
      description: The agent gets the profile of this token. If the request is refused, the agent is as it was.
      security: [bearer: [call]]
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/AgentSpec"}
      responses: *agentResponses
    delete:
      operationId: endAgent
      summary: End an agent. Its calls and its timeline are kept
      security: [bearer: [call]]
      parameters: [$ref: "#/components/parameters/Owner"]
      responses: *emptyResponses
  /api/v2/agents/{id}/calls:
    parameters: [$ref: "#/components/parameters/AgentID"]
    post:
      operationId: reportCall
      summary: Record a call that the agent's host ran itself, and renew the lease
      security: [bearer: [call]]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Report"}
      responses:
        "200":
          description: The call in the history. For a key that was reported before, it is the earlier call.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Call"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/agents/{id}/token:
    parameters: [$ref: "#/components/parameters/AgentID"]
    post:
      operationId: mintAgentToken
      summary: A token that is confined to the agent, for a browser or a subprocess
      description: >-
        With the scope `read` it can list the agent's tools. With `call` it can also call them, see the agent's calls and answer its
        questions. It ends with the agent, or with the token that asked for it. An agent that is gone gives `conflict`.
      security: [bearer: [call]]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                scope: {type: string, enum: [read, call], description: "Default: `read`."}
                ttl: {type: string, examples: [15m], description: "Default: `1h`. `GET /api/v2/me` tells the token when it expires."}
      responses:
        "200":
          description: The token.
          content:
            application/json:
              schema:
                type: object
                required: [token]
                properties:
                  token: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/agents/{id}/timeline:
    parameters: [$ref: "#/components/parameters/AgentID"]
    get:
      operationId: getAgentTimeline
      summary: When the agent's tools came and went, oldest first
      description: A long timeline lacks its beginning, and then has no `started` event.
      parameters: [$ref: "#/components/parameters/Owner"]
      responses:
        "200":
          description: The events.
          content:
            application/json:
              schema:
                type: object
                required: [events]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/AgentEvent"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/prompts:
    get:
      operationId: listPrompts
      summary: The servers' prompts
      parameters: [$ref: "#/components/parameters/Profile", $ref: "#/components/parameters/Agent", $ref: "#/components/parameters/Owner"]
      responses:
        "200":
          description: The prompts.
          content:
            application/json:
              schema:
                type: object
                required: [prompts]
                properties:
                  prompts: {type: array, items: {$ref: "#/components/schemas/Prompt"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/prompts/{name}/get:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: getPrompt
      summary: Fill in a prompt
      security: [bearer: [call]]
      parameters: [$ref: "#/components/parameters/Agent"]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                arguments: {type: object, additionalProperties: {type: string}}
      responses: &resultResponses
        "200":
          description: The MCP result, as the server sent it.
          content:
            application/json:
              schema: {type: object, required: [result], properties: {result: {type: object, additionalProperties: true}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/resources:
    get:
      operationId: listResources
      summary: The servers' resources and resource templates
      parameters: [$ref: "#/components/parameters/Profile", $ref: "#/components/parameters/Agent", $ref: "#/components/parameters/Owner"]
      responses:
        "200":
          description: Each as its server sent it, with `server` added. A template also gets `variables`.
          content:
            application/json:
              schema:
                type: object
                required: [resources, templates]
                properties:
                  resources:
                    type: array
                    items: {type: object, required: [server], properties: {server: {type: string}}, additionalProperties: true}
                  templates:
                    type: array
                    items:
                      type: object
                      required: [server, variables]
                      additionalProperties: true
                      properties:
                        server: {type: string}
                        variables:
                          type: array
                          items:
                            type: object
                            required: [name, type, required]
                            properties:
                              name: {type: string}
                              type: {type: string, description: "`array` for a parameter that repeats, as in `{?tag*}`, and otherwise `string`."}
                              required: {type: boolean, description: Leaving it out would leave a gap in the address.}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/resources/expand:
    post:
      operationId: expandTemplate
      summary: Fill in a URI template, without reading the resource
      description: >-
        Follows RFC 6570, except that a text for an exploded path, such as `{/path*}`, is split at its slashes.
        The template, the arguments and the address may each have 64 KiB.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [template]
              additionalProperties: false
              properties:
                template: {type: string}
                arguments:
                  type: object
                  additionalProperties: true
                  description: For each variable a text, a number, a boolean, or a list or map of those. One that is absent or null is left out.
      responses:
        "200":
          description: The address.
          content:
            application/json:
              schema: {type: object, required: [uri], properties: {uri: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/resources/read:
    post:
      operationId: readResource
      summary: Read a resource
      security: [bearer: [call]]
      parameters: [$ref: "#/components/parameters/Agent"]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [server, uri]
              additionalProperties: false
              properties:
                server: {type: string}
                uri: {type: string}
      responses: *resultResponses
  /api/v2/questions:
    get:
      operationId: listQuestions
      summary: The open questions that the caller may answer, on every replica
      description: These are the questions of its own calls. An agent's token has only that agent's. Confirmations are for admins alone, who have those of every caller.
      security: [bearer: [call]]
      parameters: [$ref: "#/components/parameters/Agent", $ref: "#/components/parameters/Owner"]
      responses:
        "200":
          description: The questions, with the one that expires first at the start.
          content:
            application/json:
              schema:
                type: object
                required: [questions]
                properties:
                  questions: {type: array, items: {$ref: "#/components/schemas/Question"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/questions/{id}/answer:
    post:
      operationId: answerQuestion
      summary: Answer a question, on any replica
      description: |
        The first answer counts. A question that is no longer open gives `conflict`, and another caller's gives `not_found`.
        Content that does not fit the requested schema gives `invalid_arguments`, and leaves the question open.
        Only an admin answers a confirmation. `accept` lets its call run once, and the other actions deny it.
      security: [bearer: [call]]
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Owner"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [action]
              properties:
                action: {type: string, enum: [accept, decline, cancel]}
                content: {type: [object, "null"], additionalProperties: true, description: Sent to the server only if a form is accepted.}
      responses:
        "200":
          description: The answer was taken, and the call goes on.
          content:
            application/json:
              schema:
                type: object
                required: [id, action]
                properties:
                  id: {type: string}
                  action: {type: string, enum: [accept, decline, cancel]}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/calls:
    get:
      operationId: listCalls
      summary: The caller's calls, or everyone's for an admin, oldest first
      security: [bearer: [call]]
      parameters:
        - $ref: "#/components/parameters/ToolName"
        - $ref: "#/components/parameters/Since"
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - {name: max_results, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 50}}
        - {name: offset, in: query, schema: {type: integer}, description: "A negative one counts from the end: -20 is the last twenty."}
        - $ref: "#/components/parameters/Caller"
        - $ref: "#/components/parameters/Agent"
        - {name: failed, in: query, schema: {type: boolean, default: false}, description: "If true, only the calls that stats counts as failed: those that ended with any status but ok."}
        - {name: after_id, in: query, schema: {type: integer, format: int64, minimum: 0}, description: Only the calls that come after this one. 0 is the beginning.}
        - {name: before_id, in: query, schema: {type: integer, format: int64, minimum: 1}, description: "Only the calls that come before this one. Without after_id, the page is the one just before it, and a positive offset counts backwards."}
      responses:
        "200":
          description: A page of calls.
          content:
            application/json:
              schema:
                type: object
                required: [calls, total]
                properties:
                  calls: {type: array, items: {$ref: "#/components/schemas/Call"}}
                  total: {type: integer, description: "The calls that match, on all pages. after_id and before_id narrow it like any filter."}
            application/x-ndjson:
              schema: {type: string, description: "The same page, with one Call on each line."}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/calls/{id}:
    get:
      operationId: getCall
      summary: One call
      security: [bearer: [call]]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
        - $ref: "#/components/parameters/Agent"
        - $ref: "#/components/parameters/Owner"
      responses:
        "200":
          description: The call.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Call"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/stats:
    get:
      operationId: getStats
      summary: Totals over the caller's ended calls, or everyone's for an admin, pruned ones included
      security: [bearer: [call]]
      parameters: [$ref: "#/components/parameters/Since", $ref: "#/components/parameters/Caller", $ref: "#/components/parameters/Agent"]
      responses:
        "200":
          description: The totals.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stats"}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/changes:
    get:
      operationId: listChanges
      summary: When MCP tools' definitions appeared, changed or disappeared, newest first
      parameters:
        - $ref: "#/components/parameters/ToolName"
        - $ref: "#/components/parameters/Since"
        - {name: server, in: query, schema: {type: string}}
        - {name: max_results, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
      responses:
        "200":
          description: The changes.
          content:
            application/json:
              schema:
                type: object
                required: [changes]
                properties:
                  changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/audit:
    get:
      operationId: listAudit
      summary: Who changed what, who answered which question, and what was refused, oldest first
      security: [bearer: [admin]]
      parameters:
        - {name: after_id, in: query, schema: {type: integer, format: int64, minimum: 0}, description: Only the entries after this one. No entry is ever added before one that you have read.}
        - {name: before_id, in: query, schema: {type: integer, format: int64, minimum: 1}, description: Only the entries before this one.}
        - {name: caller, in: query, schema: {type: string}}
        - {name: refused, in: query, schema: {type: boolean}, description: Whether the outcome is other than ok.}
        - {name: latest, in: query, schema: {type: boolean, default: false}, description: "The last page of those that match, not the first."}
        - {name: max_results, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        "200":
          description: A page of entries.
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties:
                  entries: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
            application/x-ndjson:
              schema: {type: string, description: "The same page, with one AuditEntry on each line."}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/events:
    get:
      operationId: streamEvents
      summary: Server-sent events about what the caller may see
      parameters: [$ref: "#/components/parameters/Agent", $ref: "#/components/parameters/Owner"]
      description: |
        | Event | Data |
        |---|---|
        | `hello` | `{revision}`, first. There is no replay: compare it with the revision that you have |
        | `tools` | `{revision, added, changed, removed}`, with names |
        | `server` | `{name, state}` when anything about a server changes, including its prompts and resources. The state is `removed` when it is gone. `{"name": "", "state": "config"}` means that `config_error`, `store_error` or the warnings changed |
        | `call` | `{id, tool, status, agent}` when a call on this replica starts, ends or is reported. `agent` is absent if there is none |
        | `question` | A Question that the caller may answer, from any replica. Those that are already open follow `hello` |
        | `question_closed` | `{id}` when that question has been answered, its time has run out, or its call has ended |

        A slow listener gets merged events, and is cut off when it is 1,024 calls behind.
        The stream ends when its token expires or is revoked.
      responses:
        "200":
          description: The stream.
          content:
            text/event-stream:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/profiles:
    get:
      operationId: listProfiles
      summary: Every profile for an admin; for others, their token's
      responses:
        "200":
          description: The profiles by name.
          content:
            application/json:
              schema:
                type: object
                required: [profiles]
                properties:
                  profiles: {type: array, items: {$ref: "#/components/schemas/Profile"}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/me:
    get:
      operationId: getMe
      summary: What the token may do
      responses:
        "200":
          description: The caller, and this Toolrack.
          content:
            application/json:
              schema:
                type: object
                required: [name, scope, profile, agent, expires_at, locked, version]
                properties:
                  name: {type: string}
                  scope: {type: string, enum: [read, call, admin]}
                  profile: {type: string}
                  agent: {type: string, description: "The agent that the token is confined to, or empty."}
                  expires_at: {$ref: "#/components/schemas/Time"}
                  locked: {type: boolean, description: "Changes to servers, switches and approvals are refused."}
                  version: {type: string}
                  person:
                    description: Who signed in at the issuer. Both fields are empty for Toolrack's own tokens.
                    type: object
                    required: [name, email]
                    properties: {name: {type: string}, email: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /api/v2/people:
    get:
      operationId: listPeople
      summary: The names of the people behind callers
      description: These come from the issuer's tokens, and are for display alone. Anyone but an admin gets only their own.
      parameters:
        - {name: caller, in: query, schema: {type: array, maxItems: 100, items: {type: string}}, description: Repeat it for each caller.}
      responses:
        "200":
          description: Those of the callers whose names are known.
          content:
            application/json:
              schema:
                type: object
                required: [people]
                properties:
                  people:
                    type: array
                    items:
                      type: object
                      required: [caller, name, email]
                      properties:
                        caller: {type: string}
                        name: {type: string}
                        email: {type: string, description: Or another name that the person signs in with.}
        default: {$ref: "#/components/responses/Error"}
  /mcp:
    description: MCP over streamable HTTP. Listing takes the `read` scope, and the rest `call`.
    parameters:
      - {name: mode, in: query, schema: {type: string, enum: [search]}, description: "Only `search_tools`, `describe_tool`, `call_tool` and `call_read_tool`."}
      - {name: server, in: query, schema: {type: string}, description: "That server alone, under its own names."}
      - {name: max_name_length, in: query, schema: {type: integer, minimum: 24}, description: "Longer names of tools are shortened, to leave room for a host's prefix."}
      - {name: agent, in: query, schema: {type: string}, description: "The client is this agent, which is registered if there is none. Without it, Toolrack makes one up."}
      - {name: caller, in: query, schema: {type: string}, description: "For admins: whose agent is meant. An admin can list as another caller's agent, but not call."}
    post:
      operationId: sendMCP
      summary: Send an MCP message
      responses: &mcpResponses
        default: {description: As the MCP specification defines.}
    get: {operationId: listenMCP, summary: Listen to an MCP session, responses: *mcpResponses}
    delete: {operationId: endMCP, summary: End an MCP session, responses: *mcpResponses}
  /metrics:
    get:
      operationId: getMetrics
      summary: Prometheus metrics, for a token with no profile
      responses:
        "200":
          description: The metrics.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /healthz:
    get:
      operationId: getHealth
      summary: Answers once the remembered tools are loaded
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
  /readyz:
    get:
      operationId: getReadiness
      summary: A 503 until the first attempt to connect to each server is over
      description: A failed server does not count against it. Once ready it stays so, also while servers are added.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Healthy"}
        "503": {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      summary: This document
      security: []
      responses:
        "200":
          description: The document.
          content:
            application/yaml: {}
  /oauth/callback:
    get:
      operationId: finishLogin
      summary: Where an OAuth provider sends the browser after a sign-in to a server
      security: []
      responses:
        default:
          description: A page that says how the sign-in went.
          content:
            text/html: {}
  /oauth/client-metadata.json:
    get:
      operationId: getClientMetadata
      summary: Toolrack's client ID metadata document, if its public URL is https
      security: []
      responses:
        "200":
          description: How Toolrack describes itself to the OAuth providers of servers.
          content:
            application/json:
              schema:
                type: object
                required: [client_id, client_name, redirect_uris]
                properties:
                  client_id: {type: string}
                  client_name: {type: string}
                  redirect_uris: {$ref: "#/components/schemas/Strings"}
                  grant_types: {$ref: "#/components/schemas/Strings"}
                  response_types: {$ref: "#/components/schemas/Strings"}
                  token_endpoint_auth_method: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /oidc/client:
    get:
      operationId: getSignInClient
      summary: Whether the panel has company sign-in
      security: []
      responses:
        "200":
          description: The panel's client at the issuer.
          content:
            application/json:
              schema:
                type: object
                required: [client_id]
                properties:
                  client_id: {type: string, description: "Empty if there is none. The other `/oidc` routes then answer 404."}
        default: {$ref: "#/components/responses/Error"}
  /oidc/authorize:
    post:
      operationId: beginSignIn
      summary: Begin the panel's sign-in at the issuer
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [redirect_uri]
              properties:
                redirect_uri: {type: string, description: The panel's URL.}
                prompt: {type: string, enum: ["", login, none], description: As in OpenID Connect.}
      responses:
        "200":
          description: The browser goes to `url`, and keeps the rest. Toolrack keeps nothing.
          content:
            application/json:
              schema:
                type: object
                required: [url, state, code_verifier]
                properties: {url: {type: string}, state: {type: string}, code_verifier: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /oidc/token:
    post:
      operationId: redeemSignIn
      summary: Exchange a code or a refresh token at the issuer
      description: The answer is 400 if the issuer refuses or its token does not fit, and 502 if it is worth trying again.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: Either the first three, or `refresh_token`.
              type: object
              additionalProperties: false
              properties: {code: {type: string}, code_verifier: {type: string}, redirect_uri: {type: string}, refresh_token: {type: string}}
      responses:
        "200":
          description: The issuer's tokens.
          content:
            application/json:
              schema:
                type: object
                required: [access_token, refresh_token, expires_in]
                properties:
                  access_token: {type: string}
                  refresh_token: {type: string, description: "Empty if the issuer gave none, or no new one."}
                  expires_in: {type: integer, description: Seconds.}
        default: {$ref: "#/components/responses/Error"}
  /oidc/revoke:
    post:
      operationId: revokeSignIn
      summary: Revoke a refresh token at the issuer, if it has a way to
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [refresh_token]
              properties: {refresh_token: {type: string, minLength: 1}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Error"}
  /.well-known/oauth-protected-resource:
    get:
      operationId: getResourceMetadata
      summary: Protected-resource metadata (RFC 9728), if an OIDC issuer is configured
      security: []
      responses: &metadataResponses
        "200":
          description: Where to get a token.
          content:
            application/json:
              schema:
                type: object
                required: [resource, authorization_servers, scopes_supported]
                properties:
                  resource: {type: string}
                  resource_name: {type: string}
                  authorization_servers: {$ref: "#/components/schemas/Strings"}
                  scopes_supported: {$ref: "#/components/schemas/Strings"}
                  bearer_methods_supported: {$ref: "#/components/schemas/Strings"}
        default: {$ref: "#/components/responses/Error"}
  /.well-known/oauth-protected-resource/mcp:
    get: {operationId: getMCPResourceMetadata, summary: The same for /mcp, security: [], responses: *metadataResponses}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, bearerFormat: JWT}
  parameters:
    Name: {name: name, in: path, required: true, schema: {type: string}, description: URL-escaped. A tool's or prompt's alias works too.}
    Profile: {name: profile, in: query, schema: {type: string}, description: "For admins: the answer that this profile gets."}
    ToolName: {name: tool_name, in: query, schema: {type: string}, description: A name or alias.}
    Caller: {name: caller, in: query, schema: {type: string}, description: "Only this caller's calls. Anyone but an admin who names another caller gets none."}
    Agent: {name: agent, in: query, schema: {type: string}, description: "The id of an agent. The request is then about its palette and its calls."}
    AgentID: {name: id, in: path, required: true, schema: {type: string, pattern: "^[A-Za-z0-9._:-]{1,128}$"}, description: Not all dots. Ids are each caller's own.}
    Owner: {name: caller, in: query, schema: {type: string}, description: "For admins: whose agent is meant, where several callers use its id. Without an agent, a list of tools, servers, prompts or resources is then as that caller has it."}
    Since: {name: since, in: query, schema: {$ref: "#/components/schemas/Time"}}
  responses:
    Error:
      description: A failure.
      headers:
        WWW-Authenticate:
          description: Every 401 has it. A 403 has it, with `insufficient_scope`, when the scope of an issuer's token is too small.
          schema: {type: string}
        Retry-After:
          description: Seconds to wait. A 401 has it when the token could not be checked because its issuer is down, so the same token is worth sending again.
          schema: {type: integer}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    Healthy:
      description: Fine.
      content:
        application/json:
          schema: {type: object, required: [status], properties: {status: {type: string, const: ok}}}
    Tool:
      description: The tool as it is now.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ToolDetail"}
    Tools:
      description: The tools, gzipped on request. Equal palettes give equal bytes and ETags, on every replica.
      headers:
        ETag: {required: true, schema: {type: string}}
        Cache-Status: {required: true, schema: {type: string, enum: [toolrack; hit, toolrack; fwd=miss]}}
        Search-Ranking: {schema: {$ref: "#/components/schemas/Ranking"}, description: "The same as `ranking`, and also sent with `format`."}
      content:
        application/json:
          schema:
            anyOf:
              - {title: Whole tools, allOf: [$ref: "#/components/schemas/ToolList"]}
              - {title: With fields, allOf: [$ref: "#/components/schemas/ToolFieldsList"]}
              - {title: With format, allOf: [$ref: "#/components/schemas/FormattedToolList"]}
  schemas:
    Time: {type: string, format: date-time}
    Strings: {type: array, items: {type: string}}
    Counts: {type: object, additionalProperties: {type: integer}}
    Ranking:
      type: string
      enum: [meaning, partial, words]
      description: |
        Only for `q`, on a server with an embeddings model. `meaning` is by words and meaning together, `partial` has some tools
        ranked by words alone, and `words` has all of them so. Only `meaning` is cached.
    Kind: {type: string, enum: [search, read, action], description: How a UI shows results. It never grants access.}
    Format: {type: string, enum: [openai, openai-responses, anthropic, gemini, mcp], description: A model provider's API.}
    Status: {type: string, enum: [running, ok, tool_error, failed, cancelled, interrupted, denied, pending], description: Only a call that needs confirmation is ever `pending` or `denied`.}
    Error:
      type: object
      required: [error, code, details]
      properties:
        error: {type: string, description: A sentence for people.}
        code:
          description: |
            400 `bad_request` (405 for a wrong method) `invalid_arguments`, 401 `unauthorized`, 403 `forbidden` `tool_disabled` `denied` `locked`,
            404 `not_found`, 409 `not_callable` `conflict`, 412 `precondition_failed`, 413 `too_large`, 429 `too_many_calls` `rate_limited`, 500 `internal`,
            502 `upstream_error`, 503 `tool_unavailable` `store_unavailable`, 504 `timeout`.
          type: string
          enum: [bad_request, invalid_arguments, unauthorized, forbidden, tool_disabled, locked, not_found, not_callable, conflict,
                 precondition_failed,
                 too_large, too_many_calls, denied, rate_limited, internal, upstream_error, tool_unavailable, store_unavailable, timeout]
        ran:
          type: string
          enum: ["no", maybe, "yes"]
          description: On every failed call of a tool, whether the tool ran. Only `no` makes it safe to send a write again.
        reason: {$ref: "#/components/schemas/ReasonCode", description: "If the error is about a tool that is missing or cannot be used: the code that `explain` gives."}
        retry_after: {type: integer, description: "For `rate_limited`: the seconds to wait, which the `Retry-After` header has too."}
        upstream_code: {type: integer, description: "The JSON-RPC code, if an `upstream_error` is a server's own answer."}
        message: {$ref: "#/components/schemas/ToolMessage"}
        details:
          type: array
          items:
            type: object
            required: [path, message]
            properties:
              path: {type: string, description: A JSON Pointer into the arguments.}
              message: {type: string}
              suggestion: {type: string, description: A tool with a similar name.}
              diagnosis: {$ref: "#/components/schemas/Diagnosis"}
    ToolList:
      type: object
      required: [tools, total, revision]
      properties:
        tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}
        total: {type: integer, description: Before `limit` and `offset`.}
        revision: {type: string, description: Opaque. It changes with any tool that the caller may see.}
        ranking: {$ref: "#/components/schemas/Ranking"}
        notice: {type: string, description: Why `ranking` is not `meaning`.}
    ToolFieldsList:
      type: object
      required: [tools, total, revision]
      properties:
        tools: {type: array, items: {$ref: "#/components/schemas/ToolFields"}}
        total: {type: integer}
        revision: {type: string}
        ranking: {$ref: "#/components/schemas/Ranking"}
        notice: {type: string}
    FormattedToolList:
      type: object
      required: [tools]
      additionalProperties: false
      properties:
        tools:
          type: array
          items:
            type: object
            additionalProperties: true
            properties:
              name: {type: string, default: "", description: The alias. `openai` and `gemini` nest it instead.}
        total: {type: integer, description: Absent here. It is declared so that typed code can read it from any list.}
        revision: {type: string, description: Likewise.}
    ToolFields:
      type: object
      properties:
        # A default makes generators type `name` as a string, whichever of the three lists a tool is in.
        name: {type: string, default: "", description: "`shell` for a built-in, `server.tool` for an MCP tool."}
        desc: {type: string, description: One line.}
        instructions: {type: string, description: The full text that the agent sees.}
        block_types: {$ref: "#/components/schemas/Strings", description: The code-block tags that it handles. An MCP tool has its name.}
        is_mcp: {type: boolean}
        is_available: {type: boolean, description: "It could run now: its server is connected or sleeping, or what it needs is present."}
        disabled_by_default: {type: boolean, description: It is opt-in.}
        parameters:
          type: array
          description: In the schema's order.
          items:
            type: object
            required: [name, type, description, required]
            properties:
              name: {type: string}
              type: {type: string, examples: [string, "string[]", string | null]}
              description: {type: string}
              required: {type: boolean}
        enabled: {type: boolean, description: It is on now.}
        switch: {type: [boolean, "null"], description: "An admin's override of `enabled`, or null if the config decides."}
        callable: {type: boolean, description: "Available, enabled, and something that Toolrack itself can run."}
        runs_in: {type: string, const: host, description: Only for one of an agent's own tools.}
        digest: {type: string, description: A hash of the definition alone.}
        unavailable_reason: {type: string, description: Only when it is unavailable.}
        stale: {type: boolean, description: "The definition is remembered, and the server has not confirmed it since."}
        held: {type: boolean, const: true, description: Only while a pinned server's new or changed tool waits for approval.}
        server: {type: string, description: Empty for a built-in.}
        title: {type: string}
        alias: {type: string, pattern: "^[a-zA-Z0-9_-]{1,64}$", description: A name that model providers take. Accepted wherever a name is.}
        kind: {$ref: "#/components/schemas/Kind"}
        read_only: {type: [boolean, "null"], description: Null if the server gave no hint at all. Otherwise the protocol's defaults apply.}
        destructive: {type: [boolean, "null"], description: Likewise.}
        needs_confirmation: {type: boolean, description: "Present if each call waits for an admin, by the caller's or its agent's profile."}
        tokens: {type: integer, description: The estimated cost of the definition in a model's context.}
        input_schema: {description: "As the server sent it, or null. In a list, only with `fields`."}
        output_schema: {description: Likewise.}
        annotations: {description: Likewise.}
        diff:
          type: [string, "null"]
          description: |
            Of a held tool: a unified diff against the approved definition, masked. It has the whole definition if the tool is new, or if
            the approved one is not known. In a list, only with `fields`, and null for other tools.
        diff_summary: {type: [string, "null"], description: The same in one line.}
        breaking: {type: [boolean, "null"], description: "Of a held tool: it may refuse a call that the approved definition allowed. In a list, as `diff`."}
    Tool:
      allOf: [$ref: "#/components/schemas/ToolFields"]
      required: [name, desc, instructions, block_types, is_mcp, is_available, disabled_by_default, parameters,
                 enabled, switch, callable, digest, stale, server, title, alias, kind, read_only, destructive, tokens]
    ToolDetail:
      allOf: [$ref: "#/components/schemas/Tool"]
      required: [input_schema, output_schema, annotations, form, instructions_html]
      properties:
        form: {$ref: "#/components/schemas/Field"}
        instructions_html: {type: string, description: "The instructions as Markdown, with no raw HTML and no images."}
        warning: {type: string, description: Why arguments cannot be checked before a call.}
        refresh_error: {type: string}
    Field:
      type: object
      description: A form field. Values are JSON text, so that a browser keeps their digits. Empty members are left out.
      required: [type]
      properties:
        name: {type: string, description: The property's key.}
        type: {type: string, enum: [string, integer, number, boolean, enum, object, array, union, json], description: "`json` is for whatever a form cannot express."}
        title: {type: string}
        description: {type: string}
        required: {type: boolean}
        nullable: {type: boolean}
        default: {type: string, contentMediaType: application/json}
        format: {type: string}
        constraints: {$ref: "#/components/schemas/Strings"}
        options:
          type: array
          items:
            type: object
            required: [json]
            properties:
              label: {type: string}
              json: {type: string, contentMediaType: application/json}
        fields: {type: array, items: {$ref: "#/components/schemas/Field"}}
        items: {$ref: "#/components/schemas/Field"}
        variants: {type: array, items: {$ref: "#/components/schemas/Field"}}
    ToolQuery:
      type: object
      additionalProperties: false
      properties:
        fields: {$ref: "#/components/schemas/Strings"}
        filters:
          type: array
          maxItems: 32
          description: |
            ANDed. Text fields take `eq`, `neq`, `in` (a list, or one text), `regex` (Python's syntax or else RE2's, unanchored,
            200 characters at most) and `contains` (ignores case).
            Boolean fields take `eq` and `neq`. `block_types` takes `contains` (has this one), `in` (has any) and `eq` (has just these).
          items:
            type: object
            required: [field, op, value]
            additionalProperties: false
            properties:
              field: {type: string}
              op: {enum: [eq, neq, in, regex, contains]}
              value: {type: [string, boolean, array], items: {type: string}}
    Answer:
      type: object
      required: [id, tool, kind, collapsed, duration_ms, result]
      properties:
        id: {type: integer, format: int64, description: In the history.}
        tool: {type: string}
        kind: {$ref: "#/components/schemas/Kind"}
        collapsed: {type: boolean, description: True for a search or read that did not fail.}
        duration_ms: {type: number}
        result: {type: object, additionalProperties: true, description: "The MCP result, as the tool sent it."}
        message: {$ref: "#/components/schemas/ToolMessage"}
    ToolMessage:
      type: object
      additionalProperties: true
      description: Only on a call with `format`. Its outcome, as the message to append to the conversation in that API.
    Diagnosis:
      type: object
      required: [code, message, hint]
      properties:
        code: {type: string, enum: [invalid_config, missing_variable, command_not_found, exited, timeout, connection_refused, dns, tls, unauthorized, not_mcp, list_failed]}
        message: {type: string}
        hint: {type: string, description: The next step.}
    Server:
      type: object
      required: [name, state, transport, protocol_version, source, capabilities, partial, tokens, diagnosis, warnings, definition, editable, pinned, oauth, restarts,
                 recent_crashes, signed_in, needs_sign_in, held, instructions, held_instructions, connection, connections, credentials, missing_credentials, etag]
      properties:
        name: {type: string}
        state: {type: string, enum: [connecting, connected, sleeping, unresponsive, failed, needs_auth, disabled]}
        transport: {type: string, enum: [stdio, http, sse, ""], description: Empty until it is known.}
        protocol_version: {type: string}
        source: {type: string, description: "A config file's path, `api` or `program`."}
        capabilities:
          type: object
          required: [tools, resources, prompts]
          properties:
            tools: {type: integer}
            resources: {type: integer}
            prompts: {type: integer}
        partial: {type: boolean, description: "Its latest listing of tools failed or broke off, so some may be missing. A warning says why."}
        tokens: {type: integer, description: The estimated cost of all its tools.}
        diagnosis:
          oneOf: [{$ref: "#/components/schemas/Diagnosis"}, {type: "null"}]
        warnings: {$ref: "#/components/schemas/Strings"}
        definition: {type: [object, "null"], additionalProperties: true, description: "Its config, masked. Null for all but admins."}
        editable: {type: boolean, description: "It is kept in the store, so PUT and DELETE work."}
        pinned: {type: boolean}
        oauth: {type: boolean, description: It can be signed in to.}
        held: {type: integer, description: How many of its tools wait for approval.}
        instructions: {type: string, description: "What it tells a model about how to use it, masked. Empty while they are held."}
        held_instructions:
          type: [object, "null"]
          description: A pinned server's new or changed instructions, which wait for approval. Null unless the caller is an admin.
          required: [text, digest, approved]
          properties:
            text: {type: string}
            digest: {type: string}
            approved: {type: string, description: The text that was approved last.}
        etag: {type: string, description: "A quoted tag of its definition alone, for `If-Match`. It changes when a masked secret does."}
        connection: {type: string, enum: [shared, per-caller, per-agent], description: Who gets a process or session of their own.}
        connections: {type: integer, description: How many callers and agents have one open on this replica. It is 0 for all but admins.}
        credentials: {$ref: "#/components/schemas/Strings", description: "The names in its `${credential:NAME}`, which each caller sets."}
        missing_credentials: {$ref: "#/components/schemas/Strings", description: Those that this caller has not set.}
        restarts: {type: integer}
        recent_crashes: {type: integer, description: How often a working connection broke in the last ten minutes. A server that keeps crashing is `connected` in between. A restart that was asked for does not count.}
        signed_in: {type: boolean, description: "There is a sign-in to end. On a server that is not shared, it is this caller's own."}
        needs_sign_in: {type: boolean, description: "It may be connected, but has refused a request that a new sign-in may allow, such as for lack of a scope."}
    Agent:
      type: object
      required: [id, host, title, caller, profile, include, exclude, via, state, started_at, last_seen, listed_at, missed]
      properties:
        id: {type: string}
        host: {type: string}
        title: {type: string}
        caller: {type: string, description: Its owner.}
        profile: {type: string, description: Of the token that registered it.}
        include: {$ref: "#/components/schemas/Strings"}
        exclude: {$ref: "#/components/schemas/Strings"}
        via: {type: string, enum: [api, mcp]}
        state: {type: string, enum: [active, gone]}
        started_at: {$ref: "#/components/schemas/Time"}
        last_seen: {$ref: "#/components/schemas/Time"}
        listed_at: {type: [string, "null"], format: date-time, description: "When it last fetched its tools, over MCP or with `format`."}
        missed: {$ref: "#/components/schemas/Strings", description: "The tools that it may call now, but that were not in that list."}
    AgentSpec:
      type: object
      additionalProperties: false
      properties:
        host: {type: string, maxLength: 500, description: The program that runs it.}
        title: {type: string, maxLength: 500}
        tools: {type: array, maxItems: 2000, items: {$ref: "#/components/schemas/OwnTool"}}
        include: {$ref: "#/components/schemas/Strings", description: "Globs, as in a profile. They narrow the registry's tools, not its own."}
        exclude: {$ref: "#/components/schemas/Strings"}
        ttl: {type: string, examples: [5m], description: "How long it stays active after its last sign of life, from `100ms` to `168h`. Default: `5m`."}
        total: {description: "Ignored, so that a list of tools can be sent back whole."}
        revision: {description: Likewise.}
    OwnTool:
      type: object
      description: A tool that the agent's host runs. It replaces a registry tool of that name. Other fields are ignored.
      required: [name]
      properties:
        name: {type: string, minLength: 1, maxLength: 256}
        title: {type: string}
        desc: {type: string, description: One line. The default is the first line of `instructions`.}
        instructions: {type: string, description: The full text for a model.}
        description: {type: string, description: MCP's name for `instructions`.}
        inputSchema: {type: [object, "null"], additionalProperties: true, description: MCP's name for `input_schema`.}
        block_types: {$ref: "#/components/schemas/Strings"}
        kind: {$ref: "#/components/schemas/Kind"}
        is_mcp: {type: boolean}
        is_available: {type: boolean, description: "Default: true, unless there is an `unavailable_reason`."}
        unavailable_reason: {type: string}
        disabled_by_default: {type: boolean}
        enabled: {type: boolean, description: "Default: the opposite of `disabled_by_default`."}
        read_only: {type: [boolean, "null"], description: Read if there are no `annotations`.}
        destructive: {type: [boolean, "null"], description: Likewise.}
        parameters:
          type: array
          description: This and `input_schema` each follow from the other.
          items:
            type: object
            required: [name]
            properties:
              name: {type: string}
              type: {type: string}
              description: {type: [string, "null"]}
              required: {type: boolean}
        input_schema: {type: [object, "null"], additionalProperties: true}
        output_schema: {type: [object, "null"], additionalProperties: true}
        annotations: {type: [object, "null"], additionalProperties: true}
    Report:
      type: object
      required: [tool]
      additionalProperties: false
      properties:
        key: {type: string, description: A second report with the agent's same key records nothing.}
        tool: {type: string, minLength: 1}
        arguments: {type: [object, "null"], additionalProperties: true}
        result: {description: An MCP tool result. Any value but an object is recorded as its text.}
        status: {type: string, enum: [ok, tool_error, failed, cancelled, interrupted], description: "By default it follows from `error` and the result's `isError`."}
        error: {type: [string, "null"]}
        started_at: {$ref: "#/components/schemas/Time", description: "Default: `duration_ms` ago."}
        duration_ms: {type: number, minimum: 0, maximum: 2592000000}
    AgentEvent:
      type: object
      required: [at, type, server, count, tools]
      properties:
        at: {$ref: "#/components/schemas/Time"}
        type:
          type: string
          enum: [started, added, removed, listed, gone, back]
          description: "`added` and `removed` say that tools became usable, or stopped being. `listed` is a fetched list that differs from the last."
        server: {type: string, description: "Of the added or removed tools, or empty."}
        count: {type: integer, description: Of the tools.}
        tools: {$ref: "#/components/schemas/Strings", description: The first 100.}
        code: {$ref: "#/components/schemas/ReasonCode"}
        message: {type: string, description: Why the first of the tools was removed.}
    ReasonCode:
      type: string
      enum: [ok, unknown_tool, server_down, needs_auth, outside_profile, excluded, opt_in, switched_off, held, server_disabled,
             needs_capability, unavailable, agent_gone, not_listed_yet]
    Reason:
      type: object
      required: [code, message, hint, server]
      properties:
        code: {$ref: "#/components/schemas/ReasonCode"}
        message: {type: string}
        hint: {type: string, description: "The next step, or empty."}
        server: {type: string, description: "The server that the name points to, or empty."}
    Explanation:
      allOf: [$ref: "#/components/schemas/Reason"]
      required: [tool, usable, reasons]
      properties:
        tool: {type: string, description: Its full name.}
        usable: {type: boolean}
        reasons: {type: array, items: {$ref: "#/components/schemas/Reason"}, description: "Every reason why it is not usable, so none if it is. The fields beside this repeat the first."}
    Prompt:
      type: object
      required: [name, alias, server, description, arguments]
      properties:
        name: {type: string, description: "`server.prompt`"}
        alias: {type: string}
        server: {type: string}
        title: {type: string}
        description: {type: string}
        arguments:
          type: array
          items:
            type: object
            required: [name, description, required]
            properties:
              name: {type: string}
              title: {type: string}
              description: {type: string}
              required: {type: boolean}
    Profile:
      type: object
      required: [name, include, exclude, enable, read_only, tools, tokens]
      properties:
        name: {type: string}
        include: {$ref: "#/components/schemas/Strings"}
        exclude: {$ref: "#/components/schemas/Strings"}
        enable: {$ref: "#/components/schemas/Strings"}
        read_only: {type: boolean}
        confirm: {$ref: "#/components/schemas/Strings"}
        confirm_writes: {type: boolean}
        rate: {type: string, description: "Such as `60/m`. Absent if there is no limit."}
        prompts_and_resources: {$ref: "#/components/schemas/Strings"}
        tools: {type: integer, description: How many are callable.}
        tokens: {type: integer, description: What those cost.}
    Call:
      type: object
      required: [id, tool, server, kind, caller, agent, reported, started_at, duration_ms, status, collapsed, arguments, result, error, truncated, payload_dropped,
                 request_id, traceparent]
      properties:
        id: {type: integer, format: int64}
        tool: {type: string}
        server: {type: string}
        kind: {$ref: "#/components/schemas/Kind"}
        caller: {type: string}
        agent: {type: string, description: "Its id, or empty."}
        reported: {type: boolean, description: "The agent's host ran the tool and said so. The call has its place in the history from the time of that report."}
        started_at: {$ref: "#/components/schemas/Time"}
        duration_ms: {type: [number, "null"], description: Null until it ends. It leaves out a wait for confirmation.}
        status: {$ref: "#/components/schemas/Status"}
        collapsed: {type: boolean}
        arguments: {type: [object, "null"], additionalProperties: true}
        result: {type: [object, "null"], additionalProperties: true}
        error: {type: [string, "null"]}
        truncated:
          type: [object, "null"]
          description: The beginning, as text, of a value that was too long to keep. The value itself is then null.
          properties:
            arguments: {type: string}
            result: {type: string}
        payload_dropped: {type: boolean, description: "The arguments, the result and the rest of a long error were dropped, to keep the history within its limit in bytes."}
        request_id: {type: string, description: "The X-Request-Id of the request that made the call, or empty."}
        traceparent: {type: string, description: "The caller's W3C trace context, or empty."}
    AuditEntry:
      type: object
      required: [id, at, caller, action, target, outcome, detail, request_id]
      properties:
        id: {type: integer, format: int64}
        at: {$ref: "#/components/schemas/Time"}
        caller: {type: string}
        action: {type: string, description: "Such as `tool.enable` or `server.put`. Later versions may add others."}
        target: {type: string, description: "A tool, a server, a token's id, or the method and path of a refused request."}
        outcome: {type: string, description: "`ok`, or the code of the error."}
        detail: {type: string}
        request_id: {type: string}
    Question:
      type: object
      description: A call that waits for an answer. Configured secrets are masked.
      required: [id, type, call_id, tool, server, caller, agent, arguments, request, form, expires_at]
      properties:
        id: {type: string}
        type: {type: string, description: "`elicitation` or `confirm`. Later versions may add others."}
        call_id: {type: integer}
        tool: {type: string}
        server: {type: string, description: The tool's server.}
        caller: {type: string}
        agent: {type: string, description: Empty if the call has none.}
        arguments: {type: [object, "null"], additionalProperties: true, description: "The call's, as they are sent. An elicitation has null if they are too long for the history."}
        request: {type: object, additionalProperties: true, description: "The params of the server's `elicitation/create`, as sent. A confirmation has the tool's `digest`, and `masked`: whether `arguments` has `***` in place of a secret."}
        form: {type: [object, "null"], additionalProperties: true, description: "The requested schema in the shape of a tool's `form`, or null for a confirmation or a URL to open."}
        expires_at: {type: string, format: date-time, description: When it counts as declined.}
    Stats:
      type: object
      required: [total_calls, successful_calls, failed_calls, success_rate, by_category, by_kind, tools, callers, timeline,
                 bucket_seconds, first_call, last_call, started_at]
      properties:
        total_calls: {type: integer}
        successful_calls: {type: integer}
        failed_calls: {type: integer, description: Ended with any status but `ok`.}
        success_rate: {type: number, minimum: 0, maximum: 1}
        by_category: {$ref: "#/components/schemas/Counts", description: "By a built-in's category, an MCP tool's server, or `agent.host` for reported calls."}
        by_kind: {$ref: "#/components/schemas/Counts"}
        tools:
          type: array
          description: Most used first.
          items:
            type: object
            required: [name, calls, failures, p50_ms, p95_ms, last_used]
            properties:
              name: {type: string}
              calls: {type: integer}
              failures: {type: integer}
              p50_ms: {type: number}
              p95_ms: {type: number}
              last_used: {$ref: "#/components/schemas/Time"}
        callers:
          type: array
          items:
            type: object
            required: [name, calls, failures, first_call, last_call]
            properties:
              name: {type: string}
              calls: {type: integer}
              failures: {type: integer}
              first_call: {$ref: "#/components/schemas/Time"}
              last_call: {$ref: "#/components/schemas/Time"}
        timeline:
          type: array
          description: Oldest first, with no gaps.
          items:
            type: object
            required: [at, calls, failures]
            properties:
              at: {$ref: "#/components/schemas/Time"}
              calls: {type: integer}
              failures: {type: integer}
        bucket_seconds: {type: integer, description: The length of a step of the timeline.}
        first_call: {type: [string, "null"], format: date-time}
        last_call: {type: [string, "null"], format: date-time}
        started_at: {$ref: "#/components/schemas/Time", description: When this Toolrack started.}
    Change:
      type: object
      required: [id, tool, server, type, digest, summary, diff, at, breaking, broken_calls]
      properties:
        id: {type: integer, format: int64}
        tool: {type: string}
        server: {type: string}
        type: {type: string, enum: [added, changed, removed]}
        digest: {type: string, description: Of the new definition.}
        summary: {type: string}
        diff: {type: string, description: A unified diff. Empty for the first tools of a server.}
        at: {$ref: "#/components/schemas/Time"}
        breaking: {type: boolean, description: A call that was valid may now be refused.}
        broken_calls: {type: integer, description: How many of the tool's last 100 recorded calls would be.}
        caller: {type: string, description: "Set if the change is to the list of one caller's account. Only that caller and admins see it."}
