# Made by scripts/generate from src/wire/ and src/http/routes.rs. Do not edit.
openapi: 3.1.0
info:
  title: Mainstay
  version: '5'
  description: The daemon's routes, on its Unix socket and its loopback port. The version is the `protocolVersion` of `GET /health`. Times are Unix milliseconds, and an answer may gain keys. Each route lists its own statuses; http-api.md has those that any route can give. A body of more than `x-max-bytes` is 413. OpenAPI has no CONNECT, so those routes are under `x-connect`. They answer 200 and then give up HTTP, or 404 for an unknown server, project or workspace.
servers:
- url: http://127.0.0.1:4517
security:
- token: []
paths:
  /mcp:
    post:
      tags:
      - Tools
      summary: Send an MCP message over streamable HTTP
      parameters:
      - name: cwd
        in: query
        required: false
        description: A project's absolute path.
        schema:
          type: string
      - name: compact
        in: query
        required: false
        description: On, unless it is `false` or `0`.
        schema:
          type: string
      - name: except
        in: query
        required: false
        description: Servers to leave out.
        schema:
          type: array
          items:
            type: string
      - name: mode
        in: query
        required: false
        description: From the least permission to the most.
        schema:
          type: string
          enum:
          - read_only
          - workspace_write
          - auto
          - full_access
      - name: session
        in: query
        required: false
        description: Tells apart clients that have no MCP session.
        schema:
          type: string
      requestBody:
        required: true
        x-max-bytes: 33554432
        content:
          application/json:
            schema:
              description: One message, or a batch of them in an MCP session of revision 2025-03-26 or earlier.
              oneOf:
              - type: object
                properties:
                  jsonrpc:
                    type: string
                    const: '2.0'
                  id:
                    description: A string or an integer. It is `null` in the answer to a request whose id could not be read.
                  method:
                    type:
                    - string
                    - 'null'
                  params:
                    type:
                    - object
                    - 'null'
                    additionalProperties: true
                  result:
                    type:
                    - object
                    - 'null'
                    additionalProperties: true
                  error:
                    type:
                    - object
                    - 'null'
                    properties:
                      code:
                        type: integer
                      message:
                        type: string
                      data: {}
                    required:
                    - code
                    - message
                required:
                - jsonrpc
                description: A request, a notification or a response.
              - type: array
                items:
                  description: A request, a notification or a response.
                  type: object
                  properties:
                    jsonrpc:
                      type: string
                      const: '2.0'
                    id:
                      description: A string or an integer. It is `null` in the answer to a request whose id could not be read.
                    method:
                      type:
                      - string
                      - 'null'
                    params:
                      type:
                      - object
                      - 'null'
                      additionalProperties: true
                    result:
                      type:
                      - object
                      - 'null'
                      additionalProperties: true
                    error:
                      type:
                      - object
                      - 'null'
                      properties:
                        code:
                          type: integer
                        message:
                          type: string
                        data: {}
                      required:
                      - code
                      - message
                  required:
                  - jsonrpc
      responses:
        '200':
          description: The answer, or a stream that ends with it.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonRpcBody'
            text/event-stream: {}
        '202':
          description: A notification or a response was taken.
        '400':
          description: The message, the query or a header is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonRpcBody'
        '404':
          description: There is no such server, MCP session or method.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonRpcBody'
    get:
      tags:
      - Tools
      summary: Open an MCP session's standing stream
      parameters:
      - name: Mcp-Session-Id
        in: header
        required: true
        description: The one that `initialize` gave.
        schema:
          type: string
      responses:
        '200':
          description: Its messages.
          content:
            text/event-stream: {}
        '404':
          $ref: '#/components/responses/Unknown'
        '405':
          $ref: '#/components/responses/Failed'
          description: The request names no session.
    delete:
      tags:
      - Tools
      summary: End an MCP session
      parameters:
      - name: Mcp-Session-Id
        in: header
        required: true
        description: The one that `initialize` gave.
        schema:
          type: string
      responses:
        '200':
          description: Ended.
        '404':
          $ref: '#/components/responses/Unknown'
        '405':
          $ref: '#/components/responses/Failed'
          description: The request names no session.
  /mcp/{server}:
    parameters:
    - name: server
      in: path
      required: true
      schema:
        type: string
      description: One server's name, to stand in for it.
    post:
      tags:
      - Tools
      summary: The same, for one server under its own names
      parameters:
      - name: cwd
        in: query
        required: false
        description: A project's absolute path.
        schema:
          type: string
      - name: compact
        in: query
        required: false
        description: On, unless it is `false` or `0`.
        schema:
          type: string
      - name: except
        in: query
        required: false
        description: Servers to leave out.
        schema:
          type: array
          items:
            type: string
      - name: mode
        in: query
        required: false
        description: From the least permission to the most.
        schema:
          type: string
          enum:
          - read_only
          - workspace_write
          - auto
          - full_access
      - name: session
        in: query
        required: false
        description: Tells apart clients that have no MCP session.
        schema:
          type: string
      requestBody:
        required: true
        x-max-bytes: 33554432
        content:
          application/json:
            schema:
              description: One message, or a batch of them in an MCP session of revision 2025-03-26 or earlier.
              oneOf:
              - type: object
                properties:
                  jsonrpc:
                    type: string
                    const: '2.0'
                  id:
                    description: A string or an integer. It is `null` in the answer to a request whose id could not be read.
                  method:
                    type:
                    - string
                    - 'null'
                  params:
                    type:
                    - object
                    - 'null'
                    additionalProperties: true
                  result:
                    type:
                    - object
                    - 'null'
                    additionalProperties: true
                  error:
                    type:
                    - object
                    - 'null'
                    properties:
                      code:
                        type: integer
                      message:
                        type: string
                      data: {}
                    required:
                    - code
                    - message
                required:
                - jsonrpc
                description: A request, a notification or a response.
              - type: array
                items:
                  description: A request, a notification or a response.
                  type: object
                  properties:
                    jsonrpc:
                      type: string
                      const: '2.0'
                    id:
                      description: A string or an integer. It is `null` in the answer to a request whose id could not be read.
                    method:
                      type:
                      - string
                      - 'null'
                    params:
                      type:
                      - object
                      - 'null'
                      additionalProperties: true
                    result:
                      type:
                      - object
                      - 'null'
                      additionalProperties: true
                    error:
                      type:
                      - object
                      - 'null'
                      properties:
                        code:
                          type: integer
                        message:
                          type: string
                        data: {}
                      required:
                      - code
                      - message
                  required:
                  - jsonrpc
      responses:
        '200':
          description: The answer, or a stream that ends with it.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonRpcBody'
            text/event-stream: {}
        '202':
          description: A notification or a response was taken.
        '400':
          description: The message, the query or a header is wrong.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonRpcBody'
        '404':
          description: There is no such server, MCP session or method.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/JsonRpcBody'
    get:
      tags:
      - Tools
      summary: The same, for one server
      parameters:
      - name: Mcp-Session-Id
        in: header
        required: true
        description: The one that `initialize` gave.
        schema:
          type: string
      responses:
        '200':
          description: Its messages.
          content:
            text/event-stream: {}
        '404':
          $ref: '#/components/responses/Unknown'
        '405':
          $ref: '#/components/responses/Failed'
          description: The request names no session.
    delete:
      tags:
      - Tools
      summary: The same, for one server
      parameters:
      - name: Mcp-Session-Id
        in: header
        required: true
        description: The one that `initialize` gave.
        schema:
          type: string
      responses:
        '200':
          description: Ended.
        '404':
          $ref: '#/components/responses/Unknown'
        '405':
          $ref: '#/components/responses/Failed'
          description: The request names no session.
  /mcp-servers:
    get:
      tags:
      - Tools
      summary: List the configured servers
      parameters:
      - name: cwd
        in: query
        required: false
        description: A project's absolute path.
        schema:
          type: string
      responses:
        '200':
          description: The servers that the project sees.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServerList'
  /mcp-servers/trust:
    post:
      tags:
      - Tools
      summary: Trust a project's servers, or withdraw that
      parameters:
      - name: cwd
        in: query
        required: true
        description: The project's absolute path.
        schema:
          type: string
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                servers:
                  type: object
                  additionalProperties:
                    type:
                    - string
                    - 'null'
                  description: By name, the listed `fingerprint`, or null to withdraw trust.
              required:
              - servers
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
          description: The project has no such server.
        '409':
          $ref: '#/components/responses/Conflict'
          description: The entry has changed.
        '422':
          $ref: '#/components/responses/Impossible'
          description: The project's file is invalid.
  /mcp-servers/{name}/check:
    parameters:
    - name: name
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Tools
      summary: Start a server as a first call would
      parameters:
      - name: cwd
        in: query
        required: false
        description: A project's absolute path.
        schema:
          type: string
      requestBody:
        required: false
        x-max-bytes: 4194304
        content:
          application/json:
            schema:
              type: object
              properties:
                env:
                  type:
                  - object
                  - 'null'
                  additionalProperties:
                    type: string
                  description: The environment of the client that it is tried for. Only a server of one client gets it.
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /skills:
    get:
      tags:
      - Tools
      summary: List the skills
      parameters:
      - name: cwd
        in: query
        required: false
        description: A project's absolute path.
        schema:
          type: string
      responses:
        '200':
          description: The skills that an agent in a project has.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Skills'
  /tools:
    get:
      tags:
      - Tools
      summary: List the tools of plugins and servers
      parameters:
      - name: cwd
        in: query
        required: false
        description: A project's absolute path.
        schema:
          type: string
      responses:
        '200':
          description: The tools, and whose each is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToolListing'
  /tools/call:
    post:
      tags:
      - Tools
      summary: Call a tool
      parameters:
      - name: cwd
        in: query
        required: false
        description: A project's absolute path.
        schema:
          type: string
      requestBody:
        required: true
        x-max-bytes: 33554432
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                name:
                  type: string
                arguments:
                  type: object
                  additionalProperties: true
                  default: {}
              required:
              - name
      responses:
        '200':
          description: The tool's result.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToolAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '502':
          $ref: '#/components/responses/Failed'
          description: No result came.
  /rules:
    get:
      tags:
      - Tools
      summary: List the rules that allow or deny calls
      responses:
        '200':
          description: The rules in force.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RuleList'
  /rules/{id}:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    delete:
      tags:
      - Tools
      summary: Withdraw a rule
      responses:
        '200':
          description: Withdrawn.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
          description: It is one of `mainstay.toml`.
  /calls:
    get:
      tags:
      - Calls
      summary: List the recorded calls, and those under way
      parameters:
      - name: server
        in: query
        required: false
        description: A server's name, or a plugin's folder.
        schema:
          type: string
      - name: tool
        in: query
        required: false
        description: The server's own name for it.
        schema:
          type: string
      - name: agent
        in: query
        required: false
        description: The beginning of the caller's `kind`.
        schema:
          type: string
      - name: session
        in: query
        required: false
        description: Either id of a session.
        schema:
          type: string
      - name: outcome
        in: query
        required: false
        schema:
          type: string
          enum:
          - running
          - ok
          - error
          - denied
          - cancelled
          - timeout
      - name: failed
        in: query
        required: false
        description: Only those that have ended, and not with `ok`.
        schema:
          type: boolean
          default: false
      - name: search
        in: query
        required: false
        description: Text to find, in any case, in the names, the caller, the error, and what is kept of the arguments and the result.
        schema:
          type: string
      - name: since
        in: query
        required: false
        schema:
          type: integer
      - name: before
        in: query
        required: false
        description: A call's id. Only older calls are given.
        schema:
          type: string
      - name: limit
        in: query
        required: false
        description: The most in a list, 100 by default; or in each batch of a stream.
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      responses:
        '200':
          description: Calls, newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CallList'
  /calls/live:
    get:
      tags:
      - Calls
      summary: Follow the calls
      description: 'Each line is a `RecordedCall`, sent when the call ends, and before that if it takes a while. An empty line is a sign of life, and `{"gap": true}` stands for calls that a slow reader has missed.'
      parameters:
      - name: server
        in: query
        required: false
        description: A server's name, or a plugin's folder.
        schema:
          type: string
      - name: tool
        in: query
        required: false
        description: The server's own name for it.
        schema:
          type: string
      - name: agent
        in: query
        required: false
        description: The beginning of the caller's `kind`.
        schema:
          type: string
      - name: session
        in: query
        required: false
        description: Either id of a session.
        schema:
          type: string
      - name: outcome
        in: query
        required: false
        schema:
          type: string
          enum:
          - running
          - ok
          - error
          - denied
          - cancelled
          - timeout
      - name: failed
        in: query
        required: false
        description: Only those that have ended, and not with `ok`.
        schema:
          type: boolean
          default: false
      - name: search
        in: query
        required: false
        description: Text to find, in any case, in the names, the caller, the error, and what is kept of the arguments and the result.
        schema:
          type: string
      - name: since
        in: query
        required: false
        schema:
          type: integer
      - name: before
        in: query
        required: false
        description: A call's id. Only older calls are given.
        schema:
          type: string
      - name: limit
        in: query
        required: false
        description: The most in a list, 100 by default; or in each batch of a stream.
        schema:
          type: integer
          minimum: 1
          maximum: 10000
      responses:
        '200':
          description: Lines of JSON.
          content:
            text/plain: {}
  /calls/stats:
    get:
      tags:
      - Calls
      summary: Add up each tool's calls, beside the context that it costs
      parameters:
      - name: cwd
        in: query
        required: false
        description: The project whose tools are on offer. Calls are counted wherever they were made.
        schema:
          type: string
      - name: days
        in: query
        required: false
        description: Count only the calls of this many times 24 hours.
        schema:
          type: integer
          minimum: 1
          maximum: 365
      responses:
        '200':
          description: How much each tool is used, beside what it costs.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CallStats'
  /calls/{id}:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Calls
      summary: Show a call, with its payloads and its server's log
      responses:
        '200':
          description: A call with all that is kept of it. Secrets read `***`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CallDetails'
        '404':
          $ref: '#/components/responses/Unknown'
  /health:
    get:
      tags:
      - Daemon
      summary: Say that the daemon is ready
      responses:
        '200':
          description: The daemon is ready.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /node:
    get:
      tags:
      - Daemon
      summary: Name the Node that plugins get
      responses:
        '200':
          description: The Node that plugins get.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NodeProgram'
        '422':
          $ref: '#/components/responses/Impossible'
  /routes:
    get:
      tags:
      - Daemon
      summary: List every route
      responses:
        '200':
          description: Every route of the daemon.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/RouteList'
  /reload:
    post:
      tags:
      - Daemon
      summary: Read the configuration, the bundles and the login shell's environment again
      responses:
        '200':
          description: The configuration has been applied.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Reloaded'
        '422':
          $ref: '#/components/responses/Impossible'
          description: A file is invalid, and its last valid content stays in force.
  /shutdown:
    post:
      tags:
      - Daemon
      summary: Stop every child and the daemon
      parameters:
      - name: restart
        in: query
        required: false
        description: Another daemon is to follow, so bridges wait for it. The caller starts it.
        schema:
          type: boolean
          default: false
      responses:
        '200':
          description: The daemon is about to stop.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Stopping'
        '422':
          $ref: '#/components/responses/Impossible'
          description: A restart would lose changes that are not stored yet.
  /token/rotate:
    post:
      tags:
      - Daemon
      summary: Replace the token, and end the event streams
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
  /events/live:
    get:
      tags:
      - Daemon
      summary: Follow every change
      parameters:
      - name: after
        in: query
        required: false
        description: A cursor.
        schema:
          type: string
      - name: Last-Event-ID
        in: header
        required: false
        description: A cursor, which outranks `after`.
        schema:
          type: string
      responses:
        '200':
          description: One `hello`, then an `update` for each event.
          content:
            text/event-stream:
              x-frames:
                hello:
                  $ref: '#/components/schemas/Hello'
                update:
                  $ref: '#/components/schemas/Update'
        '503':
          $ref: '#/components/responses/Failed'
          description: There are too many subscribers.
  /supervisor:
    get:
      tags:
      - Supervisor
      summary: List the children
      responses:
        '200':
          description: The daemon and its children.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Overview'
  /supervisor/{id}/logs:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Supervisor
      summary: Read a child's log
      description: '`id` is a child''s id, whose slashes need no escape, or a name that only one child has. A server''s name, or `mcp/NAME`, stands for all its instances.'
      parameters:
      - name: follow
        in: query
        required: false
        description: Stream the text, across generations.
        schema:
          type: boolean
          default: false
      - name: keepalive
        in: query
        required: false
        description: With `follow`, each 15 s of silence is broken by the byte 0xFF, which is no part of the text.
        schema:
          type: boolean
          default: false
      responses:
        '200':
          description: The log, or with `follow` a stream of text.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChildLogs'
            text/plain: {}
        '404':
          $ref: '#/components/responses/Unknown'
  /supervisor/{id}/{verb}:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    - name: verb
      in: path
      required: true
      schema:
        type: string
        enum:
        - start
        - stop
        - restart
    post:
      tags:
      - Supervisor
      summary: Start, stop or restart a child
      responses:
        '200':
          description: The child has settled.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ChildAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
          description: It did not come up.
  /hooks/{kind}:
    parameters:
    - name: kind
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Agents
      summary: Report an agent's event
      parameters:
      - name: event
        in: query
        required: false
        description: Drop the event unless it is this one.
        schema:
          type: string
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                hook_event_name:
                  type: string
                session_id:
                  type: string
              required:
              - hook_event_name
              - session_id
              description: An envelope of bundles.md, which has further keys. For a built-in kind it is the agent's own hook payload, of up to 32 MiB.
              additionalProperties: true
      responses:
        '202':
          description: The event has been applied or dropped.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HookAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
  /agents:
    get:
      tags:
      - Agents
      summary: List what agents are doing
      parameters:
      - name: all
        in: query
        required: false
        description: Include ended sessions. Without `limit`, the newest 1,000 of them.
        schema:
          type: boolean
          default: false
      - name: limit
        in: query
        required: false
        description: Give at most this many. The first page has the newest, and each further page older ones.
        schema:
          type: integer
          minimum: 1
      - name: page
        in: query
        required: false
        description: The `nextPage` of the page before.
        schema:
          type: string
      responses:
        '200':
          description: What agents are doing, with every event that has been fed so far.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AgentList'
    post:
      tags:
      - Agents
      summary: Launch a detached agent
      requestBody:
        required: true
        x-max-bytes: 4194304
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                kind:
                  type: string
                cwd:
                  type: string
                prompt:
                  type:
                  - string
                  - 'null'
                resume:
                  type:
                  - string
                  - 'null'
                  description: The id of a session to resume, in place of a prompt.
                profile:
                  type: object
                  properties:
                    mode:
                      type:
                      - string
                      - 'null'
                      enum:
                      - ask
                      - auto
                      - yolo
                      - plan
                      - null
                    model:
                      type:
                      - string
                      - 'null'
                    effort:
                      type:
                      - string
                      - 'null'
                    systemPromptFile:
                      type:
                      - string
                      - 'null'
                    args:
                      type: array
                      items:
                        type: string
                      default: []
                  description: The settings of a launch, which a resume repeats. This is stored.
                  default:
                    mode: null
                    model: null
                    effort: null
                    systemPromptFile: null
                    args: []
                env:
                  type:
                  - object
                  - 'null'
                  additionalProperties:
                    type: string
                  description: The agent's whole environment, in place of the daemon's.
              required:
              - kind
              - cwd
      responses:
        '201':
          description: The launch.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Launched'
        '422':
          $ref: '#/components/responses/Impossible'
  /agents/{id}:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Agents
      summary: Show an observed or launched session
      description: '`id` is either id of a session, its latest launch''s, or the start of the agent''s or the launch''s. An ambiguous one is 422, and so is a session that is not detached, on the routes below this one.'
      responses:
        '200':
          description: The session's agent, and the settings of its launch.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AgentAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /agents/{id}/terminal:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Agents
      summary: Watch a detached agent's terminal
      responses:
        '200':
          description: The scrollback, then new output.
          content:
            application/octet-stream: {}
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /agents/{id}/input:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Agents
      summary: Press keys in it, or resize it
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                keys:
                  type: array
                  items:
                    type: integer
                    maximum: 255
                  description: Bytes.
                  default: []
                size:
                  type:
                  - object
                  - 'null'
                  properties:
                    columns:
                      type: integer
                      maximum: 65535
                    rows:
                      type: integer
                      maximum: 65535
                  required:
                  - columns
                  - rows
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /agents/{id}/send:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Agents
      summary: Type a text and Enter
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                text:
                  type: string
              required:
              - text
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /agents/{id}/compact:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Agents
      summary: Type its compact command
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /agents/{id}/stop:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Agents
      summary: End it
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /agent-kinds:
    get:
      tags:
      - Agents
      summary: List the kinds of agent
      responses:
        '200':
          description: The agent kinds.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/AgentKindList'
  /agent-kinds/{kind}/models:
    parameters:
    - name: kind
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Agents
      summary: Start an agent to ask for its models
      responses:
        '200':
          description: What the agent offers.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelList'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /spend:
    get:
      tags:
      - Agents
      summary: Add up what agents have spent
      parameters:
      - name: refresh
        in: query
        required: false
        description: Run the probes now.
        schema:
          type: boolean
          default: false
      - name: days
        in: query
        required: false
        description: Whole local days, of which today is the last. The default is 30, or by week or month the last 12 of those.
        schema:
          type: integer
          minimum: 1
          maximum: 3660
      - name: by
        in: query
        required: false
        description: The one table that is wanted, in place of those by day, kind, model and project.
        schema:
          type: string
          enum:
          - day
          - week
          - month
          - block
          - session
          - kind
          - model
          - project
      responses:
        '200':
          description: The sums of the last `days`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Spend'
  /providers:
    get:
      tags:
      - Agents
      summary: Show accounts and their rate limits
      parameters:
      - name: refresh
        in: query
        required: false
        description: Run the probes now.
        schema:
          type: boolean
          default: false
      responses:
        '200':
          description: Every bundle, and each built-in kind that has been used and has an account to report.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProviderList'
  /provider-usage:
    get:
      tags:
      - Agents
      summary: The same, in the shape of Rig's clients
      responses:
        '200':
          description: The providers, in the shape of Rig's clients.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProviderUsageList'
  /catalog:
    get:
      tags:
      - Projects
      summary: Load projects, workspaces and sessions at one cursor
      parameters:
      - name: limit
        in: query
        required: false
        description: Give at most this many. The first page has the newest, and each further page older ones.
        schema:
          type: integer
          minimum: 1
      - name: page
        in: query
        required: false
        description: The `nextPage` of the page before.
        schema:
          type: string
      responses:
        '200':
          description: All but archived workspaces and sessions. A subagent is listed only while it has an open question.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CatalogSnapshot'
  /timeline:
    post:
      tags:
      - Projects
      summary: Say when sessions worked, waited and asked
      parameters:
      - name: lead
        in: query
        required: false
        description: With `false`, the answer does not wait for the event stream. The client then has to drop events up to `cursor` even if they come after the answer.
        schema:
          type: boolean
      requestBody:
        required: true
        x-max-bytes: 2097152
        content:
          application/json:
            schema:
              type: object
              properties:
                scope:
                  oneOf:
                  - type: object
                    properties:
                      kind:
                        type: string
                        const: global
                    required:
                    - kind
                  - type: object
                    properties:
                      kind:
                        type: string
                        const: project
                      projectId:
                        type: string
                    required:
                    - kind
                    - projectId
                  - type: object
                    properties:
                      kind:
                        type: string
                        const: workspace
                      projectId:
                        type: string
                      workspaceId:
                        type: string
                    required:
                    - kind
                    - projectId
                    - workspaceId
                  - type: object
                    properties:
                      kind:
                        type: string
                        const: session
                      sessionId:
                        type: string
                    required:
                    - kind
                    - sessionId
                  description: Which sessions are meant. A session comes with all below it.
                includeArchived:
                  type: boolean
                  default: false
                since:
                  type:
                  - integer
                  - 'null'
                  description: Leave out spans that ended earlier.
                limit:
                  type:
                  - integer
                  - 'null'
                  minimum: 1
                  description: Give at most this many. The first page has the newest, and each further page older ones.
                page:
                  type:
                  - string
                  - 'null'
                  description: The `nextPage` of the page before.
              required:
              - scope
              description: Without `limit`, the list is not paged.
      responses:
        '200':
          description: The sessions' spans.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Timeline'
  /git/watch:
    post:
      tags:
      - Projects
      summary: Accept the request of Rig's client, and watch nothing
      responses:
        '200':
          description: Always no snapshots.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GitSnapshots'
  /projects:
    get:
      tags:
      - Projects
      summary: List projects and workspaces
      responses:
        '200':
          description: All projects and workspaces, archived ones too.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProjectList'
    post:
      tags:
      - Projects
      summary: Register the top folder of a repository
      requestBody:
        required: true
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              properties:
                path:
                  type: string
                projectId:
                  type:
                  - string
                  - 'null'
                  description: An id that the client chooses, so that it can repeat the request.
                  pattern: ^[a-z][a-z0-9]{1,31}$
              required:
              - path
      responses:
        '200':
          description: The project, new or known.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProjectAnswer'
        '400':
          $ref: '#/components/responses/Invalid'
          description: '`invalid_request`'
        '403':
          $ref: '#/components/responses/Forbidden'
          description: '`path_inaccessible`'
        '404':
          $ref: '#/components/responses/Unknown'
          description: '`path_missing`'
        '409':
          $ref: '#/components/responses/Conflict'
          description: '`project_id_conflict`, `managed_workspace_unavailable`'
        '422':
          $ref: '#/components/responses/Impossible'
          description: '`not_directory`, `not_git_repository`, `not_git_top_level`'
  /projects/{project}:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    patch:
      tags:
      - Projects
      summary: Rename a project
      parameters:
      - name: If-Match
        in: header
        required: true
        description: Its version, in quotes.
        schema:
          type: string
      requestBody:
        required: true
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                  minLength: 1
                  maxLength: 100
                mutationId:
                  type: string
              required:
              - name
      responses:
        '200':
          description: Renamed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProjectAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          description: The project has another version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProjectConflict'
  /projects/{project}/file:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Projects
      summary: Read a file
      parameters:
      - name: path
        in: query
        required: true
        description: Inside the folder. A missing file is 400.
        schema:
          type: string
      responses:
        '200':
          description: The file.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FileContent'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/Unknown'
        '413':
          $ref: '#/components/responses/Failed'
          description: The file is too large.
    put:
      tags:
      - Projects
      summary: Write a file, if it is as expected
      requestBody:
        required: true
        x-max-bytes: 46137344
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                path:
                  type: string
                content:
                  type: string
                  description: Base64.
                expectedHash:
                  type:
                  - string
                  - 'null'
                  description: The hash of the content to replace, or null for a file that must not exist.
              required:
              - path
              - content
              - expectedHash
      responses:
        '200':
          description: The file has been written.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FileWritten'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          $ref: '#/components/responses/Conflict'
  /projects/{project}/setup:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Projects
      summary: Show the set-up in a project's own file
      responses:
        '200':
          description: The `[workspace]` table of a project's own file.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ProjectSetup'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /projects/{project}/setup/trust:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Projects
      summary: Trust that set-up, or withdraw that
      requestBody:
        required: false
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                fingerprint:
                  type:
                  - string
                  - 'null'
                  description: That of the set-up which the user has seen. Without it, trust is withdrawn.
              description: Which version of a project's set-up is trusted.
      responses:
        '200':
          description: Which version of a project's set-up is trusted.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SetupTrust'
        '404':
          $ref: '#/components/responses/Unknown'
  /workspaces:
    get:
      tags:
      - Projects
      summary: List workspaces with their sessions, cost and changes
      parameters:
      - name: archived
        in: query
        required: false
        description: Include those that are archived and have no folder left.
        schema:
          type: boolean
          default: false
      - name: id
        in: query
        required: false
        description: Only the workspace with this id.
        schema:
          type: string
      responses:
        '200':
          description: The workspaces, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceSummaries'
  /projects/{project}/workspaces:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Projects
      summary: Make a worktree
      requestBody:
        required: true
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              properties:
                id:
                  type:
                  - string
                  - 'null'
                  description: An id that the client chooses, so that it can repeat the request.
                  pattern: ^[a-z][a-z0-9]{1,31}$
                name:
                  type: string
                  minLength: 1
                  maxLength: 100
                baseRef:
                  type:
                  - string
                  - 'null'
                  description: The commit or branch to begin at.
                mutationId:
                  type: string
              required:
              - name
      responses:
        '202':
          description: It is `initializing`; `workspace_updated` has the outcome.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          $ref: '#/components/responses/Conflict'
          description: A workspace of another project has that `id`.
        '422':
          $ref: '#/components/responses/Impossible'
  /projects/{project}/workspaces/{workspace}:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    - name: workspace
      in: path
      required: true
      schema:
        type: string
    patch:
      tags:
      - Projects
      summary: Rename a workspace
      parameters:
      - name: If-Match
        in: header
        required: true
        description: Its version, in quotes.
        schema:
          type: string
      requestBody:
        required: true
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              properties:
                name:
                  type: string
                  minLength: 1
                  maxLength: 100
                mutationId:
                  type: string
              required:
              - name
      responses:
        '200':
          description: Renamed.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          description: The workspace has another version.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceConflict'
  /projects/{project}/workspaces/{workspace}/archive:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    - name: workspace
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Projects
      summary: Archive a workspace and its sessions
      description: If it is archived already and its folder was kept, the folder is checked again and removed if it is clean.
      requestBody:
        required: false
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              properties:
                discard:
                  type: boolean
                  description: Remove the folder even if it holds uncommitted work, and the branch if it has no commits of its own.
                  default: false
                mutationId:
                  type: string
      responses:
        '202':
          description: It is `archiving`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
  /projects/{project}/workspaces/{workspace}/setup:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    - name: workspace
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Projects
      summary: Set a workspace up again
      responses:
        '202':
          description: It is `initializing`; `workspace_updated` has the outcome.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
          description: It is archived.
  /projects/{project}/workspaces/{workspace}/diff:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    - name: workspace
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Projects
      summary: Show what a workspace has changed
      parameters:
      - name: path
        in: query
        required: false
        description: Only this file or folder.
        schema:
          type: string
      - name: from
        in: query
        required: false
        description: The former path of that file, so that it is seen as renamed.
        schema:
          type: string
      - name: patch
        in: query
        required: false
        description: With `false`, the patch is empty.
        schema:
          type: boolean
      responses:
        '200':
          description: All that a workspace has changed since its base, committed or not.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkspaceDiff'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /projects/{project}/workspaces/{workspace}/merge:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    - name: workspace
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Projects
      summary: Merge a workspace into a branch
      requestBody:
        required: false
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                into:
                  type:
                  - string
                  - 'null'
                  description: A local branch. By default, the one that the workspace came from.
                squash:
                  type: boolean
                  description: Make one commit of it all.
                  default: false
                commit:
                  type: boolean
                  description: First commit what is uncommitted.
                  default: false
                message:
                  type:
                  - string
                  - 'null'
                  description: For that commit, and for a squash.
      responses:
        '200':
          description: The branch has the workspace's work.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Merged'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          description: The workspace has uncommitted work, or conflicts with the branch. Nothing was merged.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MergeRefusal'
        '422':
          $ref: '#/components/responses/Impossible'
          description: Git or a hook refused, or the target has uncommitted work in the way.
  /projects/{project}/workspaces/{workspace}/file:
    parameters:
    - name: project
      in: path
      required: true
      schema:
        type: string
    - name: workspace
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Projects
      summary: Read a workspace's file
      parameters:
      - name: path
        in: query
        required: true
        description: Inside the folder. A missing file is 400.
        schema:
          type: string
      responses:
        '200':
          description: The file.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FileContent'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/Unknown'
        '413':
          $ref: '#/components/responses/Failed'
          description: The file is too large.
    put:
      tags:
      - Projects
      summary: Write a workspace's file
      requestBody:
        required: true
        x-max-bytes: 46137344
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                path:
                  type: string
                content:
                  type: string
                  description: Base64.
                expectedHash:
                  type:
                  - string
                  - 'null'
                  description: The hash of the content to replace, or null for a file that must not exist.
              required:
              - path
              - content
              - expectedHash
      responses:
        '200':
          description: The file has been written.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FileWritten'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          $ref: '#/components/responses/Conflict'
  /sessions:
    get:
      tags:
      - Sessions
      summary: List sessions
      parameters:
      - name: archived
        in: query
        required: false
        description: Include archived ones.
        schema:
          type: boolean
          default: false
      - name: limit
        in: query
        required: false
        description: Give at most this many. The first page has the newest, and each further page older ones.
        schema:
          type: integer
          minimum: 1
      - name: page
        in: query
        required: false
        description: The `nextPage` of the page before.
        schema:
          type: string
      responses:
        '200':
          description: The sessions, oldest first. A subagent is listed only while it has an open question.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SessionList'
    post:
      tags:
      - Sessions
      summary: Create a driven session
      requestBody:
        required: true
        x-max-bytes: 2097152
        content:
          application/json:
            schema:
              type: object
              properties:
                id:
                  type:
                  - string
                  - 'null'
                  description: A repeat gives the same session.
                  pattern: ^[a-z][a-z0-9]{1,31}$
                cwd:
                  type: string
                workspaceId:
                  type:
                  - string
                  - 'null'
                projectId:
                  type:
                  - string
                  - 'null'
                  description: The id for the project, if one has to be made.
                  pattern: ^[a-z][a-z0-9]{1,31}$
                providerId:
                  type:
                  - string
                  - 'null'
                modelId:
                  type:
                  - string
                  - 'null'
                effort:
                  type:
                  - string
                  - 'null'
                permissionMode:
                  type:
                  - string
                  - 'null'
                  enum:
                  - read_only
                  - workspace_write
                  - auto
                  - full_access
                  - null
                  description: From the least permission to the most.
                appendSystemPrompt:
                  type:
                  - string
                  - 'null'
                trackUnread:
                  type: boolean
                  default: false
                mutationId:
                  type: string
              required:
              - cwd
      responses:
        '201':
          description: The session.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SessionAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          $ref: '#/components/responses/Conflict'
          description: A session in another folder has that `id`.
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Sessions
      summary: Show a session
      description: Here and below, `session` may also be the agent's own id for an observed session.
      responses:
        '200':
          description: The session.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SessionAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
    delete:
      tags:
      - Sessions
      summary: Delete a session
      description: Its subagents and its workflows go with it. Only what it spent is kept.
      responses:
        '200':
          description: The ids of the session and of its subagents, which are gone.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Deleted'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
          description: It is still running.
  /sessions/{session}/state:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Sessions
      summary: Load a session and its newest turns at one cursor
      parameters:
      - name: turns
        in: query
        required: false
        description: More than 20 counts as 20.
        schema:
          type: integer
          minimum: 1
      - name: after
        in: query
        required: false
        description: An event's id, for the turns since then.
        schema:
          type: string
      - name: lead
        in: query
        required: false
        description: With `false`, the answer does not wait for the event stream. The client then has to drop events up to `cursor` even if they come after the answer.
        schema:
          type: boolean
      responses:
        '200':
          description: A session and its newest turns, at one cursor.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SessionSnapshot'
        '404':
          $ref: '#/components/responses/Unknown'
  /sessions/{session}/transcript:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Sessions
      summary: Load a page of turns
      parameters:
      - name: before
        in: query
        required: false
        description: A run's id, for the turns before it.
        schema:
          type: string
      - name: after
        in: query
        required: false
        description: An event's id, for the turns since then.
        schema:
          type: string
      responses:
        '200':
          description: The turns.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Transcript'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          $ref: '#/components/responses/Conflict'
          description: The session has no such run.
  /sessions/{session}/messages:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Start a run, or steer the one under way
      requestBody:
        required: true
        x-max-bytes: 25165824
        content:
          application/json:
            schema:
              type: object
              properties:
                text:
                  type: string
                content:
                  type:
                  - array
                  - 'null'
                  items:
                    oneOf:
                    - type: object
                      properties:
                        type:
                          type: string
                          const: text
                        text:
                          type: string
                      required:
                      - type
                      - text
                    - type: object
                      properties:
                        type:
                          type: string
                          const: image
                        mediaType:
                          type: string
                        data:
                          type: string
                      required:
                      - type
                      - mediaType
                      - data
                  description: Sent in place of `text`.
                displayText:
                  type:
                  - string
                  - 'null'
                clientSubmissionId:
                  type:
                  - string
                  - 'null'
                  description: Makes a repeat harmless.
                systemPrompt:
                  type:
                  - string
                  - 'null'
                  description: '`null` removes it.'
                externalTools:
                  type:
                  - array
                  - 'null'
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      description:
                        type: string
                      label:
                        type:
                        - string
                        - 'null'
                      parameters:
                        type: object
                        additionalProperties: true
                    required:
                    - name
                    - description
                    - parameters
                skills:
                  type:
                  - array
                  - 'null'
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      description:
                        type: string
                      location:
                        type: string
                    required:
                    - name
                    - description
                    - location
                maxCostUsd:
                  type:
                  - number
                  - 'null'
                  description: The run fails, and all subagents and workflows stop, when they have cost this much from now on.
                unattended:
                  type: boolean
                  description: Nobody is there to be asked about the project's servers, so the agent goes without those that are not trusted.
                awaitBackground:
                  type: boolean
                  description: The run stays open until the background tasks, subagents and workflows that the agent begins in it have ended.
                mutationId:
                  type: string
              required:
              - text
      responses:
        '202':
          description: The message is stored.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sent'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/steer:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: The same
      requestBody:
        required: true
        x-max-bytes: 25165824
        content:
          application/json:
            schema:
              type: object
              properties:
                text:
                  type: string
                content:
                  type:
                  - array
                  - 'null'
                  items:
                    oneOf:
                    - type: object
                      properties:
                        type:
                          type: string
                          const: text
                        text:
                          type: string
                      required:
                      - type
                      - text
                    - type: object
                      properties:
                        type:
                          type: string
                          const: image
                        mediaType:
                          type: string
                        data:
                          type: string
                      required:
                      - type
                      - mediaType
                      - data
                  description: Sent in place of `text`.
                displayText:
                  type:
                  - string
                  - 'null'
                clientSubmissionId:
                  type:
                  - string
                  - 'null'
                  description: Makes a repeat harmless.
                systemPrompt:
                  type:
                  - string
                  - 'null'
                  description: '`null` removes it.'
                externalTools:
                  type:
                  - array
                  - 'null'
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      description:
                        type: string
                      label:
                        type:
                        - string
                        - 'null'
                      parameters:
                        type: object
                        additionalProperties: true
                    required:
                    - name
                    - description
                    - parameters
                skills:
                  type:
                  - array
                  - 'null'
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                      description:
                        type: string
                      location:
                        type: string
                    required:
                    - name
                    - description
                    - location
                maxCostUsd:
                  type:
                  - number
                  - 'null'
                  description: The run fails, and all subagents and workflows stop, when they have cost this much from now on.
                unattended:
                  type: boolean
                  description: Nobody is there to be asked about the project's servers, so the agent goes without those that are not trusted.
                awaitBackground:
                  type: boolean
                  description: The run stays open until the background tasks, subagents and workflows that the agent begins in it have ended.
                mutationId:
                  type: string
              required:
              - text
      responses:
        '202':
          description: The message is stored.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Sent'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/abort:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Stop the run and the session's subagents and workflows
      parameters:
      - name: expectedRunId
        in: query
        required: false
        description: Stop only if this is the run.
        schema:
          type: string
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Whether there was a run to stop.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Aborted'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/undelivered/{message}:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    - name: message
      in: path
      required: true
      schema:
        type: string
    delete:
      tags:
      - Sessions
      summary: Keep an undelivered message from going with the next
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
          description: It is not waiting.
  /sessions/{session}/draft:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    put:
      tags:
      - Sessions
      summary: Keep a draft
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                draft:
                  type:
                  - string
                  - 'null'
                updatedAt:
                  type:
                  - integer
                  - 'null'
                  description: The later draft wins.
                origin:
                  type:
                  - string
                  - 'null'
                  description: The event repeats this, so that a client knows its own draft.
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
  /sessions/{session}/permissions:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    patch:
      tags:
      - Sessions
      summary: Change the permission mode
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                permissionMode:
                  type: string
                  enum:
                  - read_only
                  - workspace_write
                  - auto
                  - full_access
                  description: From the least permission to the most.
                mutationId:
                  type: string
              required:
              - permissionMode
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/model:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    patch:
      tags:
      - Sessions
      summary: Change the model or the provider
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                modelId:
                  type: string
                providerId:
                  type:
                  - string
                  - 'null'
                mutationId:
                  type: string
              required:
              - modelId
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/effort:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    patch:
      tags:
      - Sessions
      summary: Change the effort
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                effort:
                  type:
                  - string
                  - 'null'
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/goal:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Set a goal
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                objective:
                  type: string
                mutationId:
                  type: string
              required:
              - objective
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
    patch:
      tags:
      - Sessions
      summary: Change the goal's status
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                status:
                  type: string
                  enum:
                  - active
                  - paused
                  - blocked
                  - complete
                mutationId:
                  type: string
              required:
              - status
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
    delete:
      tags:
      - Sessions
      summary: Clear the goal
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/archive:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Hide the session
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
  /sessions/{session}/unarchive:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: List it again
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/read:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Mark it as read
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
  /sessions/{session}/user-input/{request}:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    - name: request
      in: path
      required: true
      schema:
        type: string
      description: The question's `requestId`.
    post:
      tags:
      - Sessions
      summary: Answer a question or a review
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                answers:
                  type: object
                  additionalProperties:
                    type: array
                    items:
                      type: string
                  description: Labels of options or free text, by the id of the question.
                decline:
                  type: boolean
                  description: Declines a form, whose questions have a `field`. `answers` is then not read.
                mutationId:
                  type: string
              required:
              - answers
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
          description: No such question is waiting, or the session is not driven.
  /sessions/{session}/compact:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Compact the agent's context
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/reset:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Remove every turn
      requestBody:
        required: false
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              description: '`{}`. As a request, its members are ignored.'
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/rewind:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Remove a user's message and all after it
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              properties:
                messageId:
                  type: string
                mutationId:
                  type: string
              required:
              - messageId
      responses:
        '200':
          description: Done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /sessions/{session}/external-tool-calls:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Sessions
      summary: List its calls to an application's tools
      parameters:
      - name: status
        in: query
        required: false
        schema:
          type: string
          enum:
          - pending
          - completed
          - failed
          - cancelled
      - name: limit
        in: query
        required: false
        description: From 1 to 500, and 100 by default.
        schema:
          type: integer
      responses:
        '200':
          description: The calls, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ExternalCallList'
        '404':
          $ref: '#/components/responses/Unknown'
  /sessions/{session}/external-tool-calls/{call}:
    parameters:
    - name: session
      in: path
      required: true
      schema:
        type: string
    - name: call
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Sessions
      summary: Give such a call its result
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              oneOf:
              - type: object
                properties:
                  status:
                    type: string
                    const: completed
                  output: {}
                  content:
                    type:
                    - array
                    - 'null'
                    items:
                      oneOf:
                      - type: object
                        properties:
                          type:
                            type: string
                            const: text
                          text:
                            type: string
                        required:
                        - type
                        - text
                      - type: object
                        properties:
                          type:
                            type: string
                            const: image
                          mediaType:
                            type: string
                          data:
                            type: string
                        required:
                        - type
                        - mediaType
                        - data
                required:
                - status
              - type: object
                properties:
                  status:
                    type: string
                    const: failed
                  error:
                    type: object
                    properties:
                      message:
                        type: string
                    required:
                    - message
                required:
                - status
                - error
              description: The application's result, which is kept as it was sent.
              properties:
                mutationId:
                  type: string
      responses:
        '200':
          description: The result is stored.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CallResolved'
        '404':
          $ref: '#/components/responses/Unknown'
        '409':
          $ref: '#/components/responses/Conflict'
          description: It has another result already.
        '422':
          $ref: '#/components/responses/Impossible'
  /external-tool-calls:
    get:
      tags:
      - Sessions
      summary: List such calls of all sessions
      description: Without `status`, the pending ones.
      parameters:
      - name: status
        in: query
        required: false
        schema:
          type: string
          enum:
          - pending
          - completed
          - failed
          - cancelled
      - name: limit
        in: query
        required: false
        description: From 1 to 500, and 100 by default.
        schema:
          type: integer
      responses:
        '200':
          description: The calls, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ExternalCallList'
  /workflows:
    get:
      tags:
      - Workflows
      summary: List workflows
      parameters:
      - name: limit
        in: query
        required: false
        description: Give at most this many. The first page has the newest, and each further page older ones.
        schema:
          type: integer
          minimum: 1
      - name: page
        in: query
        required: false
        description: The `nextPage` of the page before.
        schema:
          type: string
      responses:
        '200':
          description: The workflows, newest first. Without `limit`, the newest 200.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkflowList'
    post:
      tags:
      - Workflows
      summary: Start or resume a workflow
      requestBody:
        required: true
        x-max-bytes: 4194304
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                file:
                  type: string
                  description: An absolute path.
                cwd:
                  type:
                  - string
                  - 'null'
                args: {}
                resume:
                  type:
                  - string
                  - 'null'
                  description: The id of a workflow that has ended. Its `args` and `permissionMode` are the defaults.
                permissionMode:
                  type:
                  - string
                  - 'null'
                  enum:
                  - read_only
                  - workspace_write
                  - auto
                  - full_access
                  - null
                  description: From the least permission to the most.
                maxCostUsd:
                  type:
                  - number
                  - 'null'
                  description: The workflow fails, and all of its agents stop, when they have cost this much.
              required:
              - file
      responses:
        '202':
          description: The workflow.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkflowAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
        '422':
          $ref: '#/components/responses/Impossible'
  /workflows/{id}:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Workflows
      summary: Show a workflow, with its calls and its log
      responses:
        '200':
          description: The workflow, with its calls and its log.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkflowDetails'
        '404':
          $ref: '#/components/responses/Unknown'
  /workflows/{id}/stop:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    post:
      tags:
      - Workflows
      summary: Stop a workflow and its agents
      responses:
        '200':
          description: The workflow.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WorkflowAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
  /plugins:
    get:
      tags:
      - Plugins
      summary: List the plugins
      responses:
        '200':
          description: The catalog of plugins.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PluginsSnapshot'
    post:
      tags:
      - Plugins
      summary: Install a plugin
      parameters:
      - name: allowNetwork
        in: query
        required: false
        description: Let the plugin use the network.
        schema:
          type: boolean
          default: false
      requestBody:
        required: true
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                sourceDirectory:
                  type: string
                  description: An absolute path.
              required:
              - sourceDirectory
      responses:
        '201':
          description: The plugin is installed, even if it then fails to start.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InstallAnswer'
        '400':
          $ref: '#/components/responses/Invalid'
          description: '`invalid_request`'
        '422':
          $ref: '#/components/responses/Impossible'
          description: '`install_failed`'
  /plugins/{name}:
    parameters:
    - name: name
      in: path
      required: true
      schema:
        type: string
    delete:
      tags:
      - Plugins
      summary: Uninstall a plugin
      responses:
        '200':
          description: The plugin's code is gone, and its data stays.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/UninstallAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
          description: '`plugin_not_found`'
        '500':
          $ref: '#/components/responses/Failed'
          description: '`uninstall_failed`'
  /plugins/{name}/log:
    parameters:
    - name: name
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Plugins
      summary: Read the end of a plugin's log
      responses:
        '200':
          description: The end of a plugin's log.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PluginLogAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
  /plugins/{folder}/generations/{generation}/icon:
    parameters:
    - name: folder
      in: path
      required: true
      schema:
        type: string
    - name: generation
      in: path
      required: true
      schema:
        type: string
      description: The `generation` that the plugin catalog gives for the icon or the application.
    get:
      tags:
      - Plugins
      summary: Fetch a plugin's icon
      responses:
        '200':
          description: The image.
          content:
            image/png: {}
        '404':
          $ref: '#/components/responses/Unknown'
          description: '`plugin_not_found`'
        '409':
          $ref: '#/components/responses/Conflict'
          description: '`stale_generation`'
        '422':
          $ref: '#/components/responses/Impossible'
          description: '`icon_unavailable`'
  /plugins/{folder}/storage/{verb}:
    parameters:
    - name: folder
      in: path
      required: true
      schema:
        type: string
    - name: verb
      in: path
      required: true
      schema:
        type: string
        enum:
        - get
        - set
        - delete
        - list
    post:
      tags:
      - Plugins
      summary: Use a plugin's storage, whether or not it runs
      requestBody:
        required: false
        x-max-bytes: 131072
        content:
          application/json:
            schema:
              type: object
              properties:
                key:
                  type:
                  - string
                  - 'null'
                  description: For all but `list`.
                value:
                  description: For `set`.
      responses:
        '200':
          description: It is done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StorageAnswer'
        '400':
          $ref: '#/components/responses/Invalid'
          description: '`invalid_input`'
        '404':
          $ref: '#/components/responses/Unknown'
          description: '`plugin_not_found`'
        '507':
          $ref: '#/components/responses/Failed'
          description: '`storage_full`'
  /plugin-apps/{app}/generations/{generation}/resources/read:
    parameters:
    - name: app
      in: path
      required: true
      schema:
        type: string
      description: The `id` of an application in the plugin catalog.
    - name: generation
      in: path
      required: true
      schema:
        type: string
      description: The `generation` that the plugin catalog gives for the icon or the application.
    post:
      tags:
      - Plugins
      summary: Read an application's file
      requestBody:
        required: true
        x-max-bytes: 65536
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                uri:
                  type: string
              required:
              - uri
      responses:
        '200':
          description: An application's file.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ResourceContents'
        '400':
          $ref: '#/components/responses/Invalid'
          description: '`invalid_input`'
        '404':
          $ref: '#/components/responses/Unknown'
          description: '`plugin_not_running`'
        '409':
          $ref: '#/components/responses/Conflict'
          description: '`stale_generation`'
  /plugin-apps/{app}/generations/{generation}/tools/call:
    parameters:
    - name: app
      in: path
      required: true
      schema:
        type: string
      description: The `id` of an application in the plugin catalog.
    - name: generation
      in: path
      required: true
      schema:
        type: string
      description: The `generation` that the plugin catalog gives for the icon or the application.
    post:
      tags:
      - Plugins
      summary: Call an application's action or tool
      requestBody:
        required: true
        x-max-bytes: 1048576
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                server:
                  type: string
                  description: '`actions` for an action.'
                name:
                  type: string
                arguments:
                  default: {}
              required:
              - server
              - name
      responses:
        '200':
          description: The tool's result.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ToolAnswer'
        '404':
          $ref: '#/components/responses/Unknown'
          description: '`plugin_not_running`, `tool_not_found`'
        '409':
          $ref: '#/components/responses/Conflict'
          description: '`stale_generation`'
        '429':
          $ref: '#/components/responses/Failed'
          description: '`too_many_actions`'
        '504':
          $ref: '#/components/responses/Failed'
          description: '`timeout`'
  /plugin-apps/{app}/generations/{generation}/extensions/io.slopus.happy/storage/{verb}:
    parameters:
    - name: app
      in: path
      required: true
      schema:
        type: string
      description: The `id` of an application in the plugin catalog.
    - name: generation
      in: path
      required: true
      schema:
        type: string
      description: The `generation` that the plugin catalog gives for the icon or the application.
    - name: verb
      in: path
      required: true
      schema:
        type: string
        enum:
        - get
        - set
        - delete
        - list
    post:
      tags:
      - Plugins
      summary: Use the plugin's storage
      requestBody:
        required: false
        x-max-bytes: 131072
        content:
          application/json:
            schema:
              type: object
              properties:
                key:
                  type:
                  - string
                  - 'null'
                  description: For all but `list`.
                value:
                  description: For `set`.
      responses:
        '200':
          description: It is done.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/StorageAnswer'
        '400':
          $ref: '#/components/responses/Invalid'
          description: '`invalid_input`'
        '404':
          $ref: '#/components/responses/Unknown'
          description: '`plugin_not_running`'
        '409':
          $ref: '#/components/responses/Conflict'
          description: '`stale_generation`'
        '507':
          $ref: '#/components/responses/Failed'
          description: '`storage_full`'
  /happy:
    get:
      tags:
      - Happy
      summary: Say how sync with the Happy app is doing
      responses:
        '200':
          description: How sync with the Happy app is doing.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HappyStatus'
    delete:
      tags:
      - Happy
      summary: Stop sync, and forget its keys
      responses:
        '200':
          description: How sync with the Happy app is doing.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HappyStatus'
  /happy/pairing:
    post:
      tags:
      - Happy
      summary: Pair with the Happy app
      description: The answer has the `invitation` for the phone to scan, and `happy_changed` tells of the outcome. With `import`, the daemon is paired when this answers.
      requestBody:
        required: false
        x-max-bytes: 16384
        content:
          application/json:
            schema:
              type: object
              properties:
                relay:
                  type:
                  - string
                  - 'null'
                  description: Its URL. By default, the one that Rig or the Happy CLI is set to, or else Happy's public relay.
                import:
                  type: boolean
                  description: Use the Happy CLI's sign-in, which needs no scan.
                  default: false
      responses:
        '200':
          description: How sync with the Happy app is doing.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HappyStatus'
        '422':
          $ref: '#/components/responses/Impossible'
          description: Sync is turned off, the relay is out of reach, or there is no sign-in to import.
    delete:
      tags:
      - Happy
      summary: Stop waiting for the phone
      responses:
        '200':
          description: How sync with the Happy app is doing.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/HappyStatus'
  /:
    get:
      tags:
      - Page
      summary: Fetch the web page
      security: []
      responses:
        '200':
          description: The page, as HTML.
          content:
            '*/*': {}
  /web/{path}:
    parameters:
    - name: path
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Page
      summary: Fetch one of its files
      security: []
      responses:
        '200':
          description: The file. TypeScript has its types stripped.
          content:
            '*/*': {}
        '404':
          $ref: '#/components/responses/Unknown'
  /sdk/connect/src/{path}:
    parameters:
    - name: path
      in: path
      required: true
      schema:
        type: string
    get:
      tags:
      - Page
      summary: Fetch a module of the Connect client
      security: []
      responses:
        '200':
          description: The file. TypeScript has its types stripped.
          content:
            '*/*': {}
        '404':
          $ref: '#/components/responses/Unknown'
  /sign-in:
    post:
      tags:
      - Page
      summary: Trade a one-time code for a browser's credential
      security: []
      requestBody:
        required: true
        x-max-bytes: 1024
        content:
          application/json:
            schema:
              type: object
              properties:
                code:
                  type: string
              required:
              - code
      responses:
        '200':
          description: A credential of the browser's own. On the port it is shown in place of the token.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SignedIn'
        '401':
          $ref: '#/components/responses/Failed'
          description: The code is unknown, used or too old.
  /sign-in/codes:
    post:
      tags:
      - Page
      summary: Make a one-time code
      responses:
        '200':
          description: A one-time code.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/SignInCode'
        '403':
          $ref: '#/components/responses/Forbidden'
          description: A browser asked.
  /browsers:
    get:
      tags:
      - Page
      summary: List the browsers that are signed in
      responses:
        '200':
          description: The browsers, oldest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/BrowserList'
  /browsers/{id}:
    parameters:
    - name: id
      in: path
      required: true
      schema:
        type: string
    delete:
      tags:
      - Page
      summary: Revoke a browser's credential
      responses:
        '200':
          description: Revoked.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Empty'
        '404':
          $ref: '#/components/responses/Unknown'
x-connect:
  /mcp: MCP with one message a line, and the query of POST /mcp. The bridge uses this.
  /mcp/{server}: The same, for one server.
  /projects/{project}/proxy: An HTTP proxy, for requests with an absolute URL and for CONNECT host:port.
  /projects/{project}/workspaces/{workspace}/proxy: The same.
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
  responses:
    Invalid:
      description: The request is malformed.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    Forbidden:
      description: The path is not allowed.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    Unknown:
      description: What the request names does not exist.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    Conflict:
      description: Another change came first.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    Impossible:
      description: The request is well formed, and cannot be carried out as things are.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
    Failed:
      description: The request could not be served.
      content:
        application/json:
          schema:
            $ref: '#/components/schemas/Error'
  schemas:
    Aborted:
      type: object
      properties:
        aborted:
          type: boolean
      required:
      - aborted
      description: Whether there was a run to stop.
    ActiveTurn:
      type: object
      properties:
        runId:
          type: string
        startedAt:
          type: integer
        kind:
          $ref: '#/components/schemas/RunKind'
      required:
      - runId
      - startedAt
    Activity:
      type: object
      properties:
        kind:
          $ref: '#/components/schemas/ActivityKind'
        label:
          type: string
          description: The kind in words, for a person.
        since:
          type: integer
        runId:
          type: string
        toolCalls:
          type: array
          items:
            $ref: '#/components/schemas/OpenCall'
        reviewingToolCalls:
          type: array
          items:
            $ref: '#/components/schemas/OpenCall'
        pendingInputRequestIds:
          type: array
          items:
            type: string
      required:
      - kind
      - label
      - since
    ActivityChanged:
      type: object
      properties:
        activity:
          $ref: '#/components/schemas/Activity'
      required:
      - activity
    ActivityKind:
      type: string
      enum:
      - idle
      - queued
      - thinking
      - generating_message
      - reviewing_tool_call
      - executing_tool_call
      - awaiting_input
      - compacting
      - stopped
      - error
    Agent:
      type: object
      properties:
        kind:
          type: string
        sessionId:
          type: string
          description: The agent's own id for the session, or Mainstay's if it drives the agent.
        parentId:
          type: string
          description: The same for the session whose subagent this is.
        status:
          $ref: '#/components/schemas/AgentStatus'
        phase:
          type: string
          enum:
          - idle
          - reasoning
          - acting
        compacting:
          type: boolean
        ended:
          type: boolean
        gone:
          type: boolean
          description: It ended by its process vanishing.
        stale:
          type: boolean
          description: It is running, but has shown no sign of life for a while, or is a subagent whose session has ended.
        startedAt:
          type: integer
        updatedAt:
          type: integer
        since:
          type: integer
          description: When the status last changed.
        events:
          type: integer
          description: How many hook events have counted.
        cwd:
          type: string
        firstCwd:
          type: string
          description: Where it began, and so where it is resumed.
        branch:
          type: string
        model:
          type: string
        effort:
          type: string
        transcriptPath:
          type: string
        task:
          type: string
          description: The latest prompt.
        ask:
          $ref: '#/components/schemas/Ask'
        question:
          type: string
        error:
          type: string
        lastMessage:
          type: string
        contextPct:
          type: integer
        contextTokens:
          type: integer
        contextWindow:
          type: integer
        usage:
          type: object
          additionalProperties: true
          description: The latest turn's tokens.
        context:
          type: object
          additionalProperties: true
          description: The fields of its `context` events, merged.
        pid:
          type: integer
        launchId:
          type: string
        detached:
          type: boolean
        tmux:
          description: Where it runs, if that is in tmux.
          $ref: '#/components/schemas/TmuxPane'
        emblem:
          type: string
        color:
          type: integer
          maximum: 255
        colorRgb:
          type: array
          items:
            type: integer
            maximum: 255
        costUsd:
          type:
          - number
          - 'null'
          description: '`null` if it is not known.'
        costIsListPrice:
          type: boolean
          description: Some of the cost is worked out from list prices, and was not reported by the agent.
        costIsPartial:
          type: boolean
          description: Some of what it used has no known cost.
        driven:
          type: boolean
          description: Set if Mainstay drives the agent.
      required:
      - kind
      - sessionId
      - status
      - phase
      - compacting
      - ended
      - gone
      - stale
      - startedAt
      - updatedAt
      - since
      - events
      - detached
      - emblem
      - color
      - colorRgb
      - costUsd
      description: What the agent of one session is doing.
    AgentAnswer:
      type: object
      properties:
        agent:
          $ref: '#/components/schemas/Agent'
        profile:
          oneOf:
          - $ref: '#/components/schemas/Profile'
          - type: 'null'
      required:
      - agent
      - profile
      description: The session's agent, and the settings of its launch.
    AgentChanged:
      oneOf:
      - type: object
        properties:
          agent:
            $ref: '#/components/schemas/Agent'
        required:
        - agent
        additionalProperties: false
      - type: object
        properties:
          removed:
            $ref: '#/components/schemas/RemovedAgent'
        required:
        - removed
        additionalProperties: false
        description: The session was deleted, or a launch's row has given way to its session's.
    AgentEvent:
      oneOf:
      - type: object
        properties:
          type:
            type: string
            const: inference_iteration_start
          iteration:
            type: integer
          messageId:
            type: string
        required:
        - type
        - iteration
        - messageId
      - $ref: '#/components/schemas/Delta'
        type: object
        properties:
          type:
            type: string
            const: text_delta
        required:
        - type
      - $ref: '#/components/schemas/Delta'
        type: object
        properties:
          type:
            type: string
            const: thinking_delta
        required:
        - type
      - $ref: '#/components/schemas/Review'
        type: object
        properties:
          type:
            type: string
            const: permission_review
        required:
        - type
      - type: object
        properties:
          type:
            type: string
            const: context_compaction_started
          compactionId:
            type: string
          estimatedTokensBefore:
            type: integer
          reason:
            type: string
            enum:
            - manual
            - threshold
        required:
        - type
        - compactionId
        - estimatedTokensBefore
        - reason
      - type: object
        properties:
          type:
            type: string
            const: context_compaction_finished
          compactionId:
            type: string
          elapsedMs:
            type: integer
          status:
            $ref: '#/components/schemas/CompactionStatus'
        required:
        - type
        - compactionId
        - elapsedMs
        - status
      description: A step of a run.
    AgentKind:
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        emblem:
          type: string
        color:
          type: integer
          maximum: 255
          description: One of a terminal's 256 colours.
        colorRgb:
          type: array
          items:
            type: integer
            maximum: 255
        drivable:
          type: boolean
          description: Its manifest says how Mainstay can drive it.
        installed:
          type: boolean
          description: The program for that is installed.
        install:
          type: string
          description: The command that installs it.
        models:
          type: array
          items:
            $ref: '#/components/schemas/Model'
        defaultModelId:
          type: string
      required:
      - kind
      - name
      - emblem
      - color
      - colorRgb
      - drivable
      - installed
      - models
      - defaultModelId
    AgentKindList:
      type: object
      properties:
        kinds:
          type: array
          items:
            $ref: '#/components/schemas/AgentKind'
      required:
      - kinds
      description: The agent kinds.
    AgentList:
      type: object
      properties:
        cursor:
          type: string
        agents:
          type: array
          items:
            $ref: '#/components/schemas/Agent'
        nextPage:
          type: string
          description: Set if there are older ones.
      required:
      - cursor
      - agents
      description: What agents are doing, with every event that has been fed so far.
    AgentStatus:
      type: string
      enum:
      - idle
      - running
      - waiting
      - success
      - failed
    AppResource:
      type: object
      properties:
        path:
          type: string
        uri:
          type: string
        mimeType:
          type: string
        size:
          type: integer
      required:
      - path
      - uri
      - mimeType
      - size
    AppTool:
      type: object
      properties:
        server:
          type: string
        name:
          type: string
        description:
          type: string
        _meta:
          type: object
          properties:
            ui:
              type: object
              properties:
                resourceUri:
                  type: string
                visibility:
                  type: array
                  items:
                    type: string
                    enum:
                    - model
                    - app
              required:
              - resourceUri
              - visibility
          required:
          - ui
      required:
      - server
      - name
      - description
      - _meta
    Application:
      type: object
      properties:
        id:
          type: string
          description: '`<folder>:<appId>`.'
        appId:
          type: string
        pluginFolder:
          type: string
        generation:
          type: string
          description: Changes when the plugin restarts. Calls with an older one fail with `stale_generation`.
        title:
          type: string
        page:
          type: string
        resourceUri:
          type: string
        sidebar:
          $ref: '#/components/schemas/Sidebar'
        resources:
          type: array
          items:
            $ref: '#/components/schemas/AppResource'
        tools:
          type: array
          items:
            $ref: '#/components/schemas/AppTool'
      required:
      - id
      - appId
      - pluginFolder
      - generation
      - title
      - page
      - resourceUri
      - sidebar
      - resources
      - tools
    Ask:
      type: string
      enum:
      - permission
      - plan_approval
      - question
    Attention:
      type: string
      enum:
      - attention_needed
      - turn_finished
    Authorization:
      type: string
      enum:
      - unknown
      - low
      - medium
      - high
    Block:
      oneOf:
      - type: object
        properties:
          type:
            type: string
            const: text
          text:
            type: string
        required:
        - type
        - text
      - type: object
        properties:
          type:
            type: string
            const: image
          mediaType:
            type: string
          data:
            type: string
            description: Base64.
        required:
        - type
        - mediaType
        - data
      - type: object
        properties:
          type:
            type: string
            const: thinking
          thinking:
            type: string
        required:
        - type
        - thinking
      - type: object
        properties:
          type:
            type: string
            const: tool_call
          id:
            type: string
          name:
            type: string
          arguments: {}
          presentation:
            $ref: '#/components/schemas/Presentation'
        required:
        - type
        - id
        - name
        - arguments
      - type: object
        properties:
          type:
            type: string
            const: tool_result
          toolCallId:
            type: string
          toolName:
            type: string
          display:
            type: string
          rendered:
            type: array
            items: {}
            description: Always empty. Rig's clients expect the key.
          isError:
            type: boolean
          presentation:
            $ref: '#/components/schemas/Presentation'
        required:
        - type
        - toolCallId
        - toolName
        - display
        - rendered
      - type: object
        properties:
          type:
            type: string
            const: question
          requestId:
            type: string
          status:
            type: string
            enum:
            - answered
            - cancelled
          questions:
            type: array
            items:
              $ref: '#/components/schemas/PastQuestion'
        required:
        - type
        - requestId
        - status
        - questions
        description: A request for the user's input that is over. A review is told of by its verdict instead.
    BrowserList:
      type: object
      properties:
        browsers:
          type: array
          items:
            $ref: '#/components/schemas/SignedInBrowser'
      required:
      - browsers
      description: The browsers, oldest first.
    CallDetails:
      type: object
      properties:
        id:
          type: string
        at:
          type: integer
          description: When it began.
        method:
          $ref: '#/components/schemas/CallMethod'
        server:
          type: string
          description: '`mainstay` for a built-in tool, and for a name that could be no server''s.'
        tool:
          type: string
          description: The server's own name for the tool or prompt, or the resource's URI.
        caller:
          $ref: '#/components/schemas/CallMaker'
        durationMs:
          type: number
          description: As its caller waited, so with any review and any start of the server. Absent while it is running.
        outcome:
          $ref: '#/components/schemas/CallOutcome'
        error:
          type: string
          description: What went wrong. In a list it is cut to one short line.
        child:
          type: string
          description: The id of the child that it was for.
        generation:
          type: integer
          description: The generation of that child that served it.
        allowedBy:
          type: string
          description: The rule that spared it a review.
        arguments:
          description: If they were cut, a string with the beginning of their JSON.
        argumentsBytes:
          type: integer
        argumentsCut:
          type: boolean
        result:
          description: The result or the server's JSON-RPC error, likewise.
        resultBytes:
          type: integer
        resultCut:
          type: boolean
        withheld:
          type: boolean
          description: The settings kept its arguments, its result and its error out of the record.
        log:
          type: string
          description: The server's last lines up to the call's end. Absent if they are no longer known.
        laterLog:
          type: string
          description: The first lines that the same generation wrote after that.
      required:
      - id
      - at
      - method
      - server
      - tool
      - caller
      - outcome
      - argumentsBytes
      - argumentsCut
      - resultBytes
      - resultCut
      - withheld
      description: A call with all that is kept of it. Secrets read `***`.
    CallList:
      type: object
      properties:
        calls:
          type: array
          items:
            $ref: '#/components/schemas/RecordedCall'
        more:
          type: boolean
          description: There are older ones, which `before` gives.
        problems:
          type: array
          items:
            type: string
          description: Why some calls may be missing.
      required:
      - calls
      - more
      - problems
      description: Calls, newest first.
    CallMaker:
      type: object
      properties:
        kind:
          type: string
          description: The agent kind of its session; or else what the client calls itself, `cli`, `page` or `application`.
        sessionId:
          type: string
        cwd:
          type: string
      description: Who made a call, as far as that is known.
    CallMethod:
      type: string
      enum:
      - tools/call
      - prompts/get
      - resources/read
    CallOutcome:
      type: string
      enum:
      - running
      - ok
      - error
      - denied
      - cancelled
      - timeout
    CallResolved:
      type: object
      properties:
        accepted:
          type: boolean
          description: False for a repeat.
        call:
          $ref: '#/components/schemas/ExternalToolCall'
      required:
      - accepted
      - call
      description: The result is stored.
    CallStats:
      type: object
      properties:
        since:
          type: integer
          description: When the earliest call that is counted began. Absent if there is none.
        shortened:
          type: boolean
          description: Earlier calls of the period have been deleted to make room, so none of that time is counted.
        tools:
          type: array
          items:
            $ref: '#/components/schemas/ToolStats'
          description: The most used first.
        unused:
          type: array
          items:
            $ref: '#/components/schemas/UnusedTools'
          description: The costliest first. Empty while there is no call to judge by.
        problems:
          type: array
          items:
            type: string
          description: Why some calls may be missing.
      required:
      - shortened
      - tools
      - unused
      - problems
      description: How much each tool is used, beside what it costs.
    CatalogSnapshot:
      type: object
      properties:
        cursor:
          type: string
        protocolVersion:
          type: integer
        identity:
          $ref: '#/components/schemas/Identity'
        catalog:
          $ref: '#/components/schemas/ModelCatalog'
        presence:
          $ref: '#/components/schemas/UserPresence'
        projects:
          type: array
          items:
            $ref: '#/components/schemas/Project'
        workspaces:
          type: array
          items:
            $ref: '#/components/schemas/Workspace'
        sessions:
          type: array
          items:
            $ref: '#/components/schemas/SessionRow'
        sessionsComplete:
          type: boolean
          description: False if `limit` left out older sessions.
        nextPage:
          type: string
          description: With it, `GET /sessions` gives those.
        terminalGroups:
          type: array
          items:
            $ref: '#/components/schemas/Empty'
          description: Always empty.
      required:
      - cursor
      - protocolVersion
      - identity
      - catalog
      - presence
      - projects
      - workspaces
      - sessions
      - sessionsComplete
      - terminalGroups
      description: All but archived workspaces and sessions. A subagent is listed only while it has an open question.
    ChangeTotals:
      type: object
      properties:
        commits:
          type: integer
        files:
          type: integer
        added:
          type: integer
          description: Lines. A file that is binary or too large has none.
        removed:
          type: integer
      required:
      - commits
      - files
      - added
      - removed
      description: What a workspace has changed since its base.
    ChangedFile:
      type: object
      properties:
        path:
          type: string
        status:
          type: string
          enum:
          - added
          - modified
          - deleted
          - renamed
        from:
          type: string
          description: The former path of a file that was renamed.
        added:
          type:
          - integer
          - 'null'
          description: Lines. Null if the file is `omitted`.
        removed:
          type:
          - integer
          - 'null'
        omitted:
          type: string
          enum:
          - binary
          - too_large
          description: Why its lines are neither counted nor shown.
      required:
      - path
      - status
      - added
      - removed
    Child:
      type: object
      properties:
        id:
          type: string
          description: Such as `plugin/notes`. It outlives restarts.
        kind:
          type: string
          description: '`plugin`, `mcp`, `session`, `workflow` or `probe`.'
        name:
          type: string
        state:
          $ref: '#/components/schemas/ChildState'
        generation:
          type: integer
          description: The number of its newest generation; 0 before the first.
        restarts:
          type: integer
          description: How many generations were started because the one before had failed.
        since:
          type: integer
          description: When it entered this state.
        pid:
          type: integer
          description: The program's own, not its keeper's.
        memoryBytes:
          type: integer
          description: Resident memory of its whole process tree. This is measured on request, so events leave it out.
        nextStartAt:
          type: integer
        lastExit:
          $ref: '#/components/schemas/Exit'
        recentFailures:
          type: array
          items:
            type: integer
          description: When its last 12 failures were, oldest first.
        attention:
          type: string
          description: Present while it keeps failing or does not become ready, whatever its state. It says which, and why, as a phrase whose subject is the child.
        group:
          type: string
          description: 'For an instance of a server, the id that stands for all of them: `mcp/NAME`.'
        agents:
          type: array
          items:
            type: string
          description: What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
        folder:
          type: string
          description: The project of such an instance.
      required:
      - id
      - kind
      - name
      - state
      - generation
      - restarts
      - since
      description: Something that the daemon keeps alive.
    ChildAnswer:
      type: object
      properties:
        child:
          $ref: '#/components/schemas/Child'
          description: For a server, its first instance. If it has none, this stands for the server, and is `idle` or `stopped`.
        instances:
          type: array
          items:
            $ref: '#/components/schemas/Child'
          description: All the instances of a server, unless it has only the shared one.
      required:
      - child
      description: The child has settled.
    ChildLog:
      type: object
      properties:
        generation:
          type: integer
        text:
          type: string
        truncated:
          type: boolean
          description: Older output is gone.
        id:
          type: string
        previous:
          $ref: '#/components/schemas/GenerationLog'
        group:
          type: string
          description: 'For an instance of a server, the id that stands for all of them: `mcp/NAME`.'
        agents:
          type: array
          items:
            type: string
          description: What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
        folder:
          type: string
          description: The project of such an instance.
        lastFailure:
          description: The end of its last generation that failed.
          $ref: '#/components/schemas/Exit'
        removedAt:
          type: integer
          description: When the instance was removed, as it is when its last client leaves.
      required:
      - generation
      - text
      - truncated
      - id
      description: The log of a child's newest generation, and of the one before.
    ChildLogs:
      type: object
      properties:
        generation:
          type: integer
        text:
          type: string
        truncated:
          type: boolean
          description: Older output is gone.
        id:
          type: string
        previous:
          $ref: '#/components/schemas/GenerationLog'
        group:
          type: string
          description: 'For an instance of a server, the id that stands for all of them: `mcp/NAME`.'
        agents:
          type: array
          items:
            type: string
          description: What the clients of a session's or a project's instance call themselves. Nothing vouches for these names.
        folder:
          type: string
          description: The project of such an instance.
        lastFailure:
          description: The end of its last generation that failed.
          $ref: '#/components/schemas/Exit'
        removedAt:
          type: integer
          description: When the instance was removed, as it is when its last client leaves.
        others:
          type: array
          items:
            $ref: '#/components/schemas/ChildLog'
          description: 'The logs of the server''s other instances that have run: the removed ones and then the present, oldest first.'
        omitted:
          type: integer
          description: How many more of those there are. Each can be asked for by its id.
      required:
      - generation
      - text
      - truncated
      - id
      description: A child's log. For a server, it is that of the shared instance, or else of the newest.
    ChildState:
      oneOf:
      - type: string
        enum:
        - starting
        - backoff
        - stopping
        - stopped
        - failed
      - type: string
        const: running
        description: Ready for work, not merely spawned.
      - type: string
        const: idle
        description: Wanted, but no process is needed now.
    Choice:
      type: object
      properties:
        label:
          type: string
        description:
          type: string
      required:
      - label
      - description
    CompactionStatus:
      type: string
      enum:
      - completed
      - failed
      - cancelled
    ConfigurationChanged:
      type: object
      properties:
        modelId:
          type: string
        providerId:
          type: string
        effort:
          type: string
        serviceTier:
          type:
          - string
          - 'null'
          description: Always `null`.
      required:
      - modelId
      - providerId
      - serviceTier
    ContentBlock:
      oneOf:
      - type: object
        properties:
          type:
            type: string
            const: text
          text:
            type: string
        required:
        - type
        - text
      - type: object
        properties:
          type:
            type: string
            const: image
          mediaType:
            type: string
          data:
            type: string
        required:
        - type
        - mediaType
        - data
    ContextChanged:
      type: object
      properties:
        sessionTokenCount:
          $ref: '#/components/schemas/TokenCount'
      required:
      - sessionTokenCount
    ContextSize:
      type: object
      properties:
        exact:
          type: boolean
        tokens:
          type: integer
      required:
      - exact
      - tokens
    Daemon:
      type: object
      properties:
        pid:
          type: integer
        version:
          type: string
        startedAt:
          type: integer
        endpoint:
          type: string
          description: The address of its port.
      required:
      - pid
      - version
      - startedAt
      - endpoint
      description: The running daemon.
    Decision:
      type: string
      enum:
      - allow
      - deny
    Deleted:
      type: object
      properties:
        deleted:
          type: array
          items:
            type: string
      required:
      - deleted
      description: The ids of the session and of its subagents, which are gone.
    Delivery:
      type: string
      enum:
      - run
      - steer
      description: Whether a message began a run, or steered the one that was under way.
    Delta:
      type: object
      properties:
        messageId:
          type: string
        contentIndex:
          type: integer
          description: Always 0.
        delta:
          type: string
      required:
      - messageId
      - contentIndex
      - delta
    DiffLine:
      type: object
      properties:
        kind:
          $ref: '#/components/schemas/LineChange'
        text:
          type: string
      required:
      - kind
      - text
    DraftChanged:
      type: object
      properties:
        draft:
          type: string
        updatedAt:
          type: integer
        origin:
          type: string
          description: That of the request, if its draft won.
    DurableSkill:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
        location:
          type: string
      required:
      - name
      - description
      - location
    Empty:
      type: object
      maxProperties: 0
    Error:
      type: object
      properties:
        error:
          description: A sentence for the user. Some routes give a code with it.
          oneOf:
          - type: string
          - type: object
            properties:
              code:
                type: string
              message:
                type: string
            required:
            - code
            - message
      required:
      - error
      description: Why a request was not carried out.
    Event:
      description: One event of the live stream.
      allOf:
      - type: object
        properties:
          id:
            type: string
            description: Increases under string comparison, and is also the stream's cursor.
          type:
            type: string
          createdAt:
            type: integer
          sessionId:
            type: string
          projectId:
            type: string
          workspaceId:
            type: string
          data:
            type: object
            additionalProperties: true
        required:
        - id
        - type
        - createdAt
        - data
        description: What every event has. The first event that an action causes has its `mutationId` in `data`.
      - oneOf:
        - properties:
            type:
              const: supervisor_changed
            data:
              $ref: '#/components/schemas/SupervisorChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: plugins_changed
            data:
              $ref: '#/components/schemas/PluginsChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: problems_changed
            data:
              $ref: '#/components/schemas/ProblemsChanged'
          required:
          - type
          - data
        - description: List the tools and servers again.
          properties:
            type:
              const: tools_changed
            data:
              $ref: '#/components/schemas/Empty'
          required:
          - type
          - data
        - description: List the rules again. Those of a session also go with it.
          properties:
            type:
              const: rules_changed
            data:
              $ref: '#/components/schemas/Empty'
          required:
          - type
          - data
        - description: Ask for the state of Happy sync again.
          properties:
            type:
              const: happy_changed
            data:
              $ref: '#/components/schemas/Empty'
          required:
          - type
          - data
        - properties:
            type:
              const: project_created
            data:
              $ref: '#/components/schemas/ProjectChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: project_updated
            data:
              $ref: '#/components/schemas/ProjectChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: workspace_created
            data:
              $ref: '#/components/schemas/WorkspaceChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: workspace_updated
            data:
              $ref: '#/components/schemas/WorkspaceChanged'
          required:
          - type
          - data
        - description: What the agent of an observed or launched session is doing.
          properties:
            type:
              const: agent_changed
            data:
              $ref: '#/components/schemas/AgentChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: session_created
            data:
              $ref: '#/components/schemas/SessionAnswer'
          required:
          - type
          - data
        - properties:
            type:
              const: session_updated
            data:
              $ref: '#/components/schemas/SessionAnswer'
          required:
          - type
          - data
        - properties:
            type:
              const: session_archived
            data:
              $ref: '#/components/schemas/SessionArchived'
          required:
          - type
          - data
        - properties:
            type:
              const: session_deleted
            data:
              $ref: '#/components/schemas/Empty'
          required:
          - type
          - data
        - properties:
            type:
              const: session_status_changed
            data:
              $ref: '#/components/schemas/StatusChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: session_title_changed
            data:
              $ref: '#/components/schemas/TitleChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: session_context_changed
            data:
              $ref: '#/components/schemas/ContextChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: session_activity_changed
            data:
              $ref: '#/components/schemas/ActivityChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: session_draft_changed
            data:
              $ref: '#/components/schemas/DraftChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: session_configuration_changed
            data:
              $ref: '#/components/schemas/ConfigurationChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: session_reset
            data:
              $ref: '#/components/schemas/Rewound'
          required:
          - type
          - data
        - properties:
            type:
              const: session_rewound
            data:
              $ref: '#/components/schemas/Rewound'
          required:
          - type
          - data
        - properties:
            type:
              const: permission_mode_changed
            data:
              $ref: '#/components/schemas/PermissionMode'
          required:
          - type
          - data
        - properties:
            type:
              const: goal_changed
            data:
              $ref: '#/components/schemas/GoalChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: tasks_changed
            data:
              $ref: '#/components/schemas/TasksChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: message_submitted
            data:
              $ref: '#/components/schemas/MessageSubmitted'
          required:
          - type
          - data
        - properties:
            type:
              const: steering_applied
            data:
              $ref: '#/components/schemas/SteeringApplied'
          required:
          - type
          - data
        - properties:
            type:
              const: run_started
            data:
              $ref: '#/components/schemas/RunStarted'
          required:
          - type
          - data
        - properties:
            type:
              const: run_finished
            data:
              $ref: '#/components/schemas/RunFinished'
          required:
          - type
          - data
        - properties:
            type:
              const: run_error
            data:
              $ref: '#/components/schemas/RunError'
          required:
          - type
          - data
        - properties:
            type:
              const: agent_event
            data:
              $ref: '#/components/schemas/RunEvent'
          required:
          - type
          - data
        - properties:
            type:
              const: agent_message
            data:
              $ref: '#/components/schemas/RunMessage'
          required:
          - type
          - data
        - properties:
            type:
              const: system_notice
            data:
              $ref: '#/components/schemas/SystemNotice'
          required:
          - type
          - data
        - properties:
            type:
              const: user_input_requested
            data:
              $ref: '#/components/schemas/InputRequest'
          required:
          - type
          - data
        - properties:
            type:
              const: user_input_resolved
            data:
              $ref: '#/components/schemas/InputResolved'
          required:
          - type
          - data
        - properties:
            type:
              const: external_tool_call_requested
            data:
              $ref: '#/components/schemas/ExternalCallChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: external_tool_call_resolved
            data:
              $ref: '#/components/schemas/ExternalCallChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: workflow_changed
            data:
              $ref: '#/components/schemas/WorkflowAnswer'
          required:
          - type
          - data
        - properties:
            type:
              const: workflow_call
            data:
              $ref: '#/components/schemas/WorkflowCallChanged'
          required:
          - type
          - data
        - properties:
            type:
              const: workflow_log
            data:
              $ref: '#/components/schemas/WorkflowLogged'
          required:
          - type
          - data
    Exit:
      type: object
      properties:
        at:
          type: integer
        reason:
          type: string
          description: 'A phrase whose subject is the child: "exited with code 3".'
        code:
          type: integer
        signal:
          type: string
        stderr:
          type: string
          description: The last lines that it wrote to stderr.
        clue:
          type: string
          description: The line of `stderr` that most likely explains it.
      required:
      - at
      - reason
      description: Why a generation ended.
    Exploration:
      oneOf:
      - type: object
        properties:
          kind:
            type: string
            const: read
          name:
            type: string
        required:
        - kind
        - name
      - type: object
        properties:
          kind:
            type: string
            const: search
          command:
            type: string
        required:
        - kind
        - command
    ExternalCallChanged:
      type: object
      properties:
        call:
          $ref: '#/components/schemas/ExternalToolCall'
      required:
      - call
    ExternalCallList:
      type: object
      properties:
        calls:
          type: array
          items:
            $ref: '#/components/schemas/ExternalToolCall'
      required:
      - calls
      description: The calls, oldest first.
    ExternalCallStatus:
      type: string
      enum:
      - pending
      - completed
      - failed
      - cancelled
    ExternalError:
      type: object
      properties:
        message:
          type: string
      required:
      - message
    ExternalTool:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
        label:
          type: string
        parameters:
          type: object
          additionalProperties: true
      required:
      - name
      - description
      - parameters
    ExternalToolCall:
      type: object
      properties:
        id:
          type: string
        sessionId:
          type: string
        runId:
          type: string
        toolCallId:
          type: string
        batchId:
          type: string
        toolCallIndex:
          type: integer
        definition:
          $ref: '#/components/schemas/ExternalTool'
        skill:
          $ref: '#/components/schemas/DurableSkill'
        arguments: {}
        status:
          $ref: '#/components/schemas/ExternalCallStatus'
        consumed:
          type: boolean
          description: The result has been handed to the agent.
        createdAt:
          type: integer
        resolvedAt:
          type: integer
        resolution:
          $ref: '#/components/schemas/Resolution'
      required:
      - id
      - sessionId
      - runId
      - toolCallId
      - batchId
      - toolCallIndex
      - definition
      - arguments
      - status
      - consumed
      - createdAt
      description: A call that the application is to complete.
    FileChange:
      type: string
      enum:
      - add
      - update
    FileContent:
      type: object
      properties:
        content:
          type: string
          description: Base64.
        hash:
          type: string
          description: SHA-256, in hex.
      required:
      - content
      - hash
      description: The file.
    FileDiff:
      type: object
      properties:
        path:
          type: string
        kind:
          $ref: '#/components/schemas/FileChange'
        hunks:
          type: array
          items:
            $ref: '#/components/schemas/Hunk'
      required:
      - path
      - kind
      - hunks
    FileWritten:
      type: object
      properties:
        hash:
          type: string
          description: SHA-256, in hex.
      required:
      - hash
      description: The file has been written.
    GenerationLog:
      type: object
      properties:
        generation:
          type: integer
        text:
          type: string
        truncated:
          type: boolean
          description: Older output is gone.
      required:
      - generation
      - text
      - truncated
      description: What one generation has written.
    Git:
      type: object
      properties:
        ahead:
          type: integer
        behind:
          type: integer
        detached:
          type: boolean
        branch:
          type: string
        upstream:
          type: string
      required:
      - ahead
      - behind
      - detached
      description: What is checked out.
    GitSnapshots:
      type: object
      properties:
        snapshots:
          type: array
          items:
            $ref: '#/components/schemas/Empty'
      required:
      - snapshots
      description: Always no snapshots.
    Goal:
      type: object
      properties:
        objective:
          type: string
        status:
          $ref: '#/components/schemas/GoalStatus'
        createdAt:
          type: integer
        updatedAt:
          type: integer
      required:
      - objective
      - status
      - createdAt
      - updatedAt
    GoalChanged:
      type: object
      properties:
        goal:
          oneOf:
          - $ref: '#/components/schemas/Goal'
          - type: 'null'
      required:
      - goal
    GoalStatus:
      type: string
      enum:
      - active
      - paused
      - blocked
      - complete
    GroupEndReason:
      type: string
      enum:
      - completed
      - steering
      - compaction
      - abort
      - error
    HappyBacklog:
      type: object
      properties:
        sessionId:
          type: string
        reason:
          type: string
      required:
      - sessionId
      - reason
    HappyInvitation:
      type: object
      properties:
        link:
          type: string
        qr:
          type: array
          items:
            type: string
          description: The link's QR code without a margin, row by row. `1` is a dark module and `0` a light one.
        relay:
          type: string
          description: The app has to be set to the same one.
        expiresAt:
          type: integer
      required:
      - link
      - qr
      - relay
      - expiresAt
      description: Whoever scans it first can reach the user's agents.
    HappyState:
      oneOf:
      - type: string
        enum:
        - unpaired
        - connecting
        - connected
        - needs_pairing
      - type: string
        const: off
        description: A setting, a variable or `mainstay stop` has turned sync off.
      - type: string
        const: offline
        description: The relay is out of reach, and is being tried again.
    HappyStatus:
      type: object
      properties:
        state:
          $ref: '#/components/schemas/HappyState'
        reason:
          type: string
          description: Why the state is this one, with the next step.
        relay:
          type: string
          description: The relay that the daemon is paired with.
        sessions:
          type: integer
          description: How many sessions the phone can reach now.
        waiting:
          type: array
          items:
            $ref: '#/components/schemas/HappyBacklog'
          description: The sessions with changes that the relay does not have yet. This is a reading, which no event announces.
        skipped:
          type: integer
          description: How many unreadable or oversized messages, calls and frames have been skipped since the daemon started. Also a reading.
        terms:
          type: array
          items:
            type: string
          description: What is mirrored and what the phone may do, in sentences.
        invitation:
          description: Set while a pairing waits for the phone.
          $ref: '#/components/schemas/HappyInvitation'
        pairingError:
          type: string
          description: Why the latest pairing has ended without a phone.
      required:
      - state
      - sessions
      - waiting
      - skipped
      - terms
      description: How sync with the Happy app is doing.
    Health:
      type: object
      properties:
        status:
          type: string
          enum:
          - ready
        ready:
          type: boolean
        healthy:
          type: boolean
        protocolVersion:
          type: integer
        identity:
          $ref: '#/components/schemas/Identity'
        catalog:
          $ref: '#/components/schemas/ModelCatalog'
        durableGlobalEventQueue:
          type: boolean
      required:
      - status
      - ready
      - healthy
      - protocolVersion
      - identity
      - catalog
      - durableGlobalEventQueue
      description: The daemon is ready.
    Hello:
      type: object
      properties:
        cursor:
          type: string
          description: The events that follow are those after this one.
        gap:
          type: boolean
          description: The client's cursor is no longer kept, so the client has to load the state again.
        protocolVersion:
          type: integer
        resumed:
          type: boolean
          description: The events that the client missed follow.
      required:
      - cursor
      - gap
      - protocolVersion
      - resumed
      description: The first frame of a stream.
    HookAnswer:
      type: object
      properties:
        accepted:
          type: boolean
        reason:
          type: string
          description: Why it was dropped.
      required:
      - accepted
      description: The event has been applied or dropped.
    Hunk:
      type: object
      properties:
        oldStart:
          type: integer
        newStart:
          type: integer
        lines:
          type: array
          items:
            $ref: '#/components/schemas/DiffLine'
      required:
      - oldStart
      - newStart
      - lines
    Identity:
      type: object
      properties:
        version:
          type: string
          description: Mainstay's version.
      required:
      - version
    InboxItem:
      type: object
      properties:
        requestId:
          type: string
        questions:
          type: array
          items:
            $ref: '#/components/schemas/Question'
        createdAt:
          type: integer
        status:
          $ref: '#/components/schemas/ItemStatus'
        answers:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
        resolvedAt:
          type: integer
      required:
      - requestId
      - questions
      - createdAt
      - status
    InputRequest:
      type: object
      properties:
        requestId:
          type: string
        questions:
          type: array
          items:
            $ref: '#/components/schemas/Question'
      required:
      - requestId
      - questions
      description: Questions that wait for the user.
    InputResolved:
      type: object
      properties:
        requestId:
          type: string
        status:
          type: string
          enum:
          - answered
          - cancelled
        answers:
          type: object
          additionalProperties:
            type: array
            items:
              type: string
      required:
      - requestId
      - status
    InstallAnswer:
      type: object
      properties:
        plugin:
          $ref: '#/components/schemas/InstalledPlugin'
      required:
      - plugin
      description: The plugin is installed, even if it then fails to start.
    InstalledPlugin:
      type: object
      properties:
        name:
          type: string
        folder:
          type: string
        description:
          type: string
        version:
          type: string
        directory:
          type: string
        classification:
          type: string
          enum:
          - fresh-install
          - upgrade
          - downgrade
          - reinstall
      required:
      - name
      - folder
      - description
      - version
      - directory
      - classification
    ItemStatus:
      type: string
      enum:
      - pending
      - answered
    JsonRpc:
      type: object
      properties:
        jsonrpc:
          type: string
          const: '2.0'
        id:
          description: A string or an integer. It is `null` in the answer to a request whose id could not be read.
        method:
          type: string
        params:
          type: object
          additionalProperties: true
        result:
          type: object
          additionalProperties: true
        error:
          type: object
          properties:
            code:
              type: integer
            message:
              type: string
            data: {}
          required:
          - code
          - message
      required:
      - jsonrpc
      description: A request, a notification or a response.
    JsonRpcBody:
      description: One message, or a batch of them in an MCP session of revision 2025-03-26 or earlier.
      oneOf:
      - $ref: '#/components/schemas/JsonRpc'
      - type: array
        items:
          $ref: '#/components/schemas/JsonRpc'
    Lane:
      type: object
      properties:
        sessionId:
          type: string
        agentId:
          type: string
          description: The same as `sessionId`.
        type:
          type: string
          enum:
          - primary
          - subagent
        depth:
          type: integer
          maximum: 255
        label:
          type: string
        providerId:
          type: string
        modelId:
          type: string
        projectId:
          type: string
        workspaceId:
          type: string
        createdAt:
          type: integer
        spans:
          type: array
          items:
            $ref: '#/components/schemas/Span'
        parentSessionId:
          type: string
        parentAgentId:
          type: string
          description: The same as `parentSessionId`.
        workflowId:
          type: string
      required:
      - sessionId
      - agentId
      - type
      - depth
      - label
      - providerId
      - modelId
      - projectId
      - createdAt
      - spans
      description: One session on the timeline.
    LaunchMode:
      type: string
      enum:
      - ask
      - auto
      - yolo
      - plan
    Launched:
      type: object
      properties:
        id:
          type: string
      required:
      - id
      description: The launch.
    LimitState:
      oneOf:
      - type: string
        enum:
        - normal
        - spent
        - lifted
        - unknown
      - type: string
        const: ready
        description: Its clock has not started.
      - type: string
        const: blocked
        description: A longer window is spent.
    LimitWindow:
      type: object
      properties:
        id:
          type: string
        label:
          type: string
        state:
          $ref: '#/components/schemas/LimitState'
        source:
          $ref: '#/components/schemas/Source'
        usedPercent:
          type: integer
          maximum: 255
        resetsAt:
          type: integer
        durationMins:
          type: integer
        observedAt:
          type: integer
          description: When it was last read.
        pace:
          type: number
          description: At 1, what is left lasts exactly until the reset.
        subCapOf:
          type: string
        scoped:
          type: boolean
      required:
      - id
      - label
      - state
      - source
      - scoped
      description: A rate-limit window as it stands now.
    LineChange:
      type: string
      enum:
      - add
      - delete
      - context
    MergeRefusal:
      type: object
      properties:
        error:
          type: string
        reason:
          type: string
          enum:
          - uncommitted
          - conflict
        files:
          type: array
          items:
            type: string
          description: The first 1,000.
        prompt:
          type: string
          description: 'For a conflict: a message that asks the workspace''s agent to resolve it.'
      required:
      - error
      - reason
      - files
      description: The workspace has uncommitted work, or conflicts with the branch. Nothing was merged.
    Merged:
      type: object
      properties:
        into:
          type: string
        commit:
          type: string
          description: Where that branch is now.
        changed:
          type: boolean
          description: False if it had all of the work already.
      required:
      - into
      - commit
      - changed
      description: The branch has the workspace's work.
    Message:
      type: object
      properties:
        id:
          type: string
        blocks:
          type: array
          items:
            $ref: '#/components/schemas/Block'
        contextOnly:
          type: boolean
          description: These two are set on the empty message that stands in for a turn that was removed.
        internal:
          type: boolean
      required:
      - id
      - blocks
      oneOf:
      - type: object
        properties:
          role:
            type: string
            const: user
        required:
        - role
      - type: object
        properties:
          role:
            type: string
            const: agent
        required:
        - role
      - type: object
        properties:
          role:
            type: string
            const: system
          context:
            type: string
            description: '`excluded`: the agent never sees a notice.'
        required:
        - role
        - context
      - type: object
        properties:
          role:
            type: string
            const: error
          outcome:
            type: string
            description: '`continued`: the run went on.'
        required:
        - role
        - outcome
      - type: object
        properties:
          role:
            type: string
            const: compaction
          providerId:
            type: string
          replacedMessageIds:
            type: array
            items:
              type: string
          statistics:
            $ref: '#/components/schemas/Statistics'
        required:
        - role
        - providerId
        - replacedMessageIds
        - statistics
    MessageSubmitted:
      type: object
      properties:
        runId:
          type: string
        delivery:
          $ref: '#/components/schemas/Delivery'
        message:
          $ref: '#/components/schemas/Message'
        displayText:
          type: string
      required:
      - runId
      - delivery
      - message
      - displayText
    Mode:
      type: string
      enum:
      - read_only
      - workspace_write
      - auto
      - full_access
      description: From the least permission to the most.
    Model:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        thinkingLevels:
          type: array
          items:
            type: string
          description: Its efforts. A model that has never been chosen shows those of one that has.
        defaultThinkingLevel:
          type: string
      required:
      - id
      - name
      - thinkingLevels
      - defaultThinkingLevel
    ModelCatalog:
      type: object
      properties:
        defaultModelId:
          type: string
        defaultProviderId:
          type: string
        models:
          type: array
          items:
            $ref: '#/components/schemas/Model'
        providers:
          type: array
          items:
            $ref: '#/components/schemas/ProviderModels'
      required:
      - defaultModelId
      - defaultProviderId
      - models
      - providers
      description: The agent kinds that can be driven here, with their models.
    ModelList:
      type: object
      properties:
        models:
          type: array
          items:
            $ref: '#/components/schemas/Model'
      required:
      - models
      description: What the agent offers.
    NoMessages:
      type: object
      properties:
        messages:
          type: array
          items:
            $ref: '#/components/schemas/Empty'
      required:
      - messages
      description: Rig's clients expect this key. The messages are in the transcript.
    NodeProgram:
      type: object
      properties:
        path:
          type: string
        version:
          type: string
      required:
      - path
      - version
      description: The Node that plugins get.
    Notice:
      type: object
      properties:
        createdAt:
          type: integer
        eventId:
          type: string
        message:
          $ref: '#/components/schemas/Message'
      required:
      - createdAt
      - eventId
      - message
      description: A remark that belongs to no turn.
    OpenCall:
      type: object
      properties:
        toolCallId:
          type: string
        toolName:
          type: string
        startedAt:
          type: integer
        action:
          type: string
          description: What is being judged, while the call is under review.
      required:
      - toolCallId
      - toolName
      - startedAt
    Origin:
      type: string
      enum:
      - driven
      - observed
      - launched
      description: Only a driven session takes every action.
    Outcome:
      type: string
      enum:
      - success
      - error
      - stopped
    Overview:
      type: object
      properties:
        cursor:
          type: string
        daemon:
          $ref: '#/components/schemas/Daemon'
        home:
          type: string
          description: The user's home folder, for which `~` stands.
        defaultMode:
          description: The mode of a new session that names none, unless its project lowers that. Absent while the setting is invalid.
          $ref: '#/components/schemas/Mode'
        children:
          type: array
          items:
            $ref: '#/components/schemas/Child'
        scopedServers:
          type: array
          items:
            $ref: '#/components/schemas/ScopedServer'
          description: The configured servers that have children only while they have clients. `tools_changed` tells of a change.
        problems:
          type: array
          items:
            type: string
          description: What is wrong that belongs to no child's state, in sentences. `problems_changed` tells of a change.
      required:
      - cursor
      - daemon
      - home
      - children
      - problems
      description: The daemon and its children.
    PastQuestion:
      type: object
      properties:
        header:
          type: string
        question:
          type: string
        answers:
          type: array
          items:
            type: string
          description: Labels or free text. There are none for a question that was skipped or cancelled.
      required:
      - header
      - question
      - answers
      description: A question as the transcript keeps it.
    PendingSteering:
      type: object
      properties:
        runId:
          type: string
        createdAt:
          type: integer
        message:
          $ref: '#/components/schemas/Message'
      required:
      - runId
      - createdAt
      - message
      description: A message that came during a run, and has not been handed to the agent.
    PermissionMode:
      type: object
      properties:
        permissionMode:
          $ref: '#/components/schemas/Mode'
      required:
      - permissionMode
    Plugin:
      type: object
      properties:
        folder:
          type: string
        name:
          type: string
        author:
          type: string
        category:
          $ref: '#/components/schemas/PluginCategory'
        description:
          type: string
        version:
          type: string
        directory:
          type: string
        dataDirectory:
          type: string
        status:
          $ref: '#/components/schemas/PluginStatus'
        statusMessage:
          type: string
        error:
          type: string
        logAvailable:
          type: boolean
        icon:
          $ref: '#/components/schemas/PluginIcon'
        apps:
          type: array
          items:
            $ref: '#/components/schemas/Application'
          description: Empty unless it is running.
      required:
      - folder
      - name
      - author
      - category
      - description
      - version
      - directory
      - dataDirectory
      - status
      - logAvailable
      - icon
      - apps
    PluginCategory:
      type: string
      enum:
      - automation
      - collaboration
      - data
      - developer-tools
      - media
      - productivity
      - utilities
      - other
    PluginFailure:
      type: object
      properties:
        folder:
          type: string
        error:
          type: string
      required:
      - folder
      - error
      description: A folder that could not be read as a plugin.
    PluginIcon:
      type: object
      properties:
        generation:
          type: string
          description: The file's SHA-256.
        mediaType:
          type: string
          const: image/png
        size:
          type: integer
      required:
      - generation
      - mediaType
      - size
    PluginLog:
      type: object
      properties:
        name:
          type: string
        folder:
          type: string
        status:
          $ref: '#/components/schemas/PluginStatus'
        source:
          type: string
          enum:
          - current_run
          - error
        text:
          type: string
        truncated:
          type: boolean
        updatedAt:
          type: integer
        error:
          type: string
      required:
      - name
      - folder
      - status
      - source
      - text
      - truncated
      - updatedAt
    PluginLogAnswer:
      type: object
      properties:
        log:
          $ref: '#/components/schemas/PluginLog'
      required:
      - log
      description: The end of a plugin's log.
    PluginStatus:
      type: string
      enum:
      - running
      - stopped
      - failed
      description: After a crash, a plugin is `stopped` until it is ready again.
    PluginsChanged:
      type: object
      properties:
        version:
          type: string
          description: This event's id.
        plugins:
          type: array
          items:
            $ref: '#/components/schemas/Plugin'
        failures:
          type: array
          items:
            $ref: '#/components/schemas/PluginFailure'
        installation:
          description: The installation that made the change.
          $ref: '#/components/schemas/InstalledPlugin'
      required:
      - version
      - plugins
      - failures
      description: The whole catalog of plugins, after a change.
    PluginsSnapshot:
      type: object
      properties:
        cursor:
          type: string
        version:
          type: string
          description: The id of the event that announced this catalog.
        plugins:
          type: array
          items:
            $ref: '#/components/schemas/Plugin'
        failures:
          type: array
          items:
            $ref: '#/components/schemas/PluginFailure'
      required:
      - cursor
      - version
      - plugins
      - failures
      description: The catalog of plugins.
    PresenceOption:
      type: object
      properties:
        id:
          type: string
        title:
          type: string
        emoji:
          type: string
        prompt:
          type: string
        answerWaitMs:
          type:
          - integer
          - 'null'
      required:
      - id
      - title
      - emoji
      - prompt
      - answerWaitMs
    Presentation:
      oneOf:
      - type: object
        properties:
          type:
            type: string
            const: exec_command
          command:
            type: string
          output:
            type: string
        required:
        - type
        - command
      - type: object
        properties:
          type:
            type: string
            const: exploration
          operations:
            type: array
            items:
              $ref: '#/components/schemas/Exploration'
        required:
        - type
        - operations
      - type: object
        properties:
          type:
            type: string
            const: file_diff
          files:
            type: array
            items:
              $ref: '#/components/schemas/FileDiff'
        required:
        - type
        - files
      description: How a client may show a call or its result.
    ProblemsChanged:
      type: object
      properties:
        problems:
          type: array
          items:
            type: string
          description: All that there are now.
        added:
          type: array
          items:
            type: string
        removed:
          type: array
          items:
            type: string
      required:
      - problems
      - added
      - removed
      description: One of the overview's `problems` has come or gone.
    Profile:
      type: object
      properties:
        mode:
          oneOf:
          - $ref: '#/components/schemas/LaunchMode'
          - type: 'null'
        model:
          type:
          - string
          - 'null'
        effort:
          type:
          - string
          - 'null'
        systemPromptFile:
          type:
          - string
          - 'null'
        args:
          type: array
          items:
            type: string
      required:
      - mode
      - model
      - effort
      - systemPromptFile
      - args
      description: The settings of a launch, which a resume repeats. This is stored.
    Project:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        path:
          type: string
        orderKey:
          type: string
        presence:
          type: string
          enum:
          - present
          - missing
          description: Whether the folder exists.
        version:
          type: integer
          description: Rises with each change.
        createdAt:
          type: integer
        updatedAt:
          type: integer
        archivedAt:
          type: integer
        git:
          $ref: '#/components/schemas/Git'
        kind:
          type: string
          enum:
          - regular
          - home
        nameSource:
          type: string
          enum:
          - folder
          - user
        storageKey:
          type: string
          description: The name of the folder that holds its worktrees.
        worktreeSupport:
          type: string
          enum:
          - supported
          - unsupported
        initializationStatus:
          type: string
          enum:
          - ready
        initializationAttempt:
          type: integer
        settings:
          $ref: '#/components/schemas/Empty'
      required:
      - id
      - name
      - path
      - orderKey
      - presence
      - version
      - createdAt
      - updatedAt
      - kind
      - nameSource
      - storageKey
      - worktreeSupport
      - initializationStatus
      - initializationAttempt
      - settings
      description: A repository or folder.
    ProjectAnswer:
      type: object
      properties:
        project:
          $ref: '#/components/schemas/Project'
      required:
      - project
    ProjectChanged:
      type: object
      properties:
        project:
          $ref: '#/components/schemas/Project'
        mutationId:
          type: string
      required:
      - project
    ProjectConflict:
      type: object
      properties:
        error:
          type: string
        project:
          $ref: '#/components/schemas/Project'
      required:
      - error
      - project
      description: The project has another version.
    ProjectList:
      type: object
      properties:
        projects:
          type: array
          items:
            $ref: '#/components/schemas/Project'
        workspaces:
          type: array
          items:
            $ref: '#/components/schemas/Workspace'
      required:
      - projects
      - workspaces
      description: All projects and workspaces, archived ones too.
    ProjectSetup:
      type: object
      properties:
        file:
          type: string
        commands:
          type: array
          items:
            type: string
        copyFiles:
          type: array
          items:
            type: string
        fingerprint:
          type: string
          description: Left out if the file has neither list.
        trusted:
          type: boolean
      required:
      - file
      - trusted
      description: The `[workspace]` table of a project's own file.
    Proposal:
      type: object
      properties:
        folder:
          type: string
          description: Where it would run.
        command:
          type: string
        files:
          type: array
          items:
            $ref: '#/components/schemas/FileDiff'
          description: Whole diffs.
        otherArguments:
          type: object
          additionalProperties: true
          description: The arguments that none of the above shows.
      required:
      - folder
      - files
      - otherArguments
      description: A command or an edit, as it was when its review began.
    Provider:
      type: object
      properties:
        kind:
          type: string
        name:
          type: string
        emblem:
          type: string
        color:
          type: integer
          maximum: 255
          description: One of a terminal's 256 colours.
        status:
          $ref: '#/components/schemas/ProviderStatus'
        plan:
          type: string
        accountId:
          type: string
        version:
          type: string
        checkedAt:
          type: integer
        error:
          type: string
          description: Why the account could not be checked. The facts from before that stay.
        windows:
          type: array
          items:
            $ref: '#/components/schemas/LimitWindow'
        advice:
          type: string
          description: How its limits can become known, while none is.
      required:
      - kind
      - name
      - emblem
      - color
      - status
      - windows
    ProviderList:
      type: object
      properties:
        providers:
          type: array
          items:
            $ref: '#/components/schemas/Provider'
      required:
      - providers
      description: Every bundle, and each built-in kind that has been used and has an account to report.
    ProviderModels:
      type: object
      properties:
        providerId:
          type: string
        models:
          type: array
          items:
            $ref: '#/components/schemas/Model'
      required:
      - providerId
      - models
    ProviderStatus:
      type: string
      enum:
      - ok
      - logged_out
      - unavailable
    ProviderUsage:
      type: object
      properties:
        providerId:
          type: string
        checkedAt:
          type:
          - integer
          - 'null'
        error:
          type:
          - string
          - 'null'
        usage:
          oneOf:
          - $ref: '#/components/schemas/Usage'
          - type: 'null'
      required:
      - providerId
      - checkedAt
      - error
      - usage
    ProviderUsageList:
      type: object
      properties:
        providers:
          type: array
          items:
            $ref: '#/components/schemas/ProviderUsage'
      required:
      - providers
      description: The providers, in the shape of Rig's clients.
    Question:
      type: object
      properties:
        id:
          type: string
        header:
          type: string
        question:
          type: string
        multiSelect:
          type: boolean
        options:
          type: array
          items:
            $ref: '#/components/schemas/Choice'
        proposal:
          description: What an open review of a command or an edit is about, in its parts.
          $ref: '#/components/schemas/Proposal'
        required:
          type: boolean
        field:
          description: Set in a form whose answers must fit their fields. Such a form can be declined.
          $ref: '#/components/schemas/QuestionField'
      required:
      - id
      - header
      - question
      - multiSelect
      - options
    QuestionField:
      type: object
      properties:
        type:
          type: string
          enum:
          - string
          - number
          - integer
          - boolean
          - array
        default:
          type: array
          items:
            type: string
          description: The answers to begin with.
        minimum:
          type: number
          description: The least number, the fewest characters of a string, or the fewest answers of an array.
        maximum:
          type: number
      required:
      - type
      description: What a question of a form takes. If the question has options, it takes nothing else.
    RecordedCall:
      type: object
      properties:
        id:
          type: string
        at:
          type: integer
          description: When it began.
        method:
          $ref: '#/components/schemas/CallMethod'
        server:
          type: string
          description: '`mainstay` for a built-in tool, and for a name that could be no server''s.'
        tool:
          type: string
          description: The server's own name for the tool or prompt, or the resource's URI.
        caller:
          $ref: '#/components/schemas/CallMaker'
        durationMs:
          type: number
          description: As its caller waited, so with any review and any start of the server. Absent while it is running.
        outcome:
          $ref: '#/components/schemas/CallOutcome'
        error:
          type: string
          description: What went wrong. In a list it is cut to one short line.
        child:
          type: string
          description: The id of the child that it was for.
        generation:
          type: integer
          description: The generation of that child that served it.
        allowedBy:
          type: string
          description: The rule that spared it a review.
      required:
      - id
      - at
      - method
      - server
      - tool
      - caller
      - outcome
      description: One request to a tool, a prompt or a resource.
    Reloaded:
      type: object
      properties:
        problems:
          type: array
          items:
            type: string
          description: Invalid bundles.
        shellProblem:
          type: string
          description: Why the login shell's environment was not read.
      description: The configuration has been applied.
    RemovedAgent:
      type: object
      properties:
        kind:
          type: string
        sessionId:
          type: string
      required:
      - kind
      - sessionId
    Resolution:
      oneOf:
      - type: object
        properties:
          status:
            type: string
            const: completed
          output: {}
          content:
            type: array
            items:
              $ref: '#/components/schemas/ContentBlock'
        required:
        - status
      - type: object
        properties:
          status:
            type: string
            const: failed
          error:
            $ref: '#/components/schemas/ExternalError'
        required:
        - status
        - error
      description: The application's result, which is kept as it was sent.
    ResourceContent:
      type: object
      properties:
        uri:
          type: string
        mimeType:
          type: string
        text:
          type: string
        blob:
          type: string
          description: Base64.
      required:
      - uri
      - mimeType
      description: It has either `text` or `blob`.
    ResourceContents:
      type: object
      properties:
        contents:
          type: array
          items:
            $ref: '#/components/schemas/ResourceContent'
      required:
      - contents
      description: An application's file.
    Review:
      type: object
      properties:
        toolCallId:
          type: string
        action:
          type: string
        decision:
          $ref: '#/components/schemas/Decision'
        reason:
          type: string
        risk:
          $ref: '#/components/schemas/Risk'
        userAuthorization:
          $ref: '#/components/schemas/Authorization'
        riskAssessed:
          type: boolean
          description: Set if a reviewer gave `risk`. Otherwise that is only there because clients expect it.
        unanswered:
          type: boolean
          description: Set if the review ended before anyone had decided. The call is then not made, as if it had been denied.
      required:
      - toolCallId
      - action
      - decision
      - reason
      - risk
      - userAuthorization
      description: The decision on one call.
    Rewound:
      type: object
      properties:
        messageId:
          type: string
          description: Absent after a reset.
        snapshot:
          $ref: '#/components/schemas/NoMessages'
        transcript:
          $ref: '#/components/schemas/Transcript'
      required:
      - snapshot
      - transcript
    Risk:
      type: string
      enum:
      - low
      - medium
      - high
      - critical
    Route:
      type: object
      properties:
        method:
          type: string
        path:
          type: string
      required:
      - method
      - path
    RouteList:
      type: object
      properties:
        routes:
          type: array
          items:
            $ref: '#/components/schemas/Route'
      required:
      - routes
      description: Every route of the daemon.
    Rule:
      type: object
      properties:
        id:
          type: string
        decision:
          $ref: '#/components/schemas/Decision'
        subject:
          type: string
          description: What it is about, in words.
        scope:
          $ref: '#/components/schemas/RuleScope'
        sessionId:
          type: string
        project:
          type: string
          description: The project's folder.
        server:
          type: string
        plugin:
          type: string
          description: The plugin's folder.
        tool:
          type: string
          description: In a rule of `mainstay.toml`, `*` stands for any text.
        createdAt:
          type: integer
        lapsed:
          type: boolean
          description: It allows nothing, because the configured server that it was made for has changed or gone.
      required:
      - id
      - decision
      - subject
      - scope
    RuleList:
      type: object
      properties:
        rules:
          type: array
          items:
            $ref: '#/components/schemas/Rule'
          description: Those of `mainstay.toml`, and then the others, the newest first.
      required:
      - rules
      description: The rules in force.
    RuleScope:
      type: string
      enum:
      - session
      - project
      - everywhere
      description: A rule for `everywhere` is one of `mainstay.toml`, and is withdrawn there.
    RunError:
      type: object
      properties:
        runId:
          type: string
        errorMessage:
          type: string
        modelLocked:
          type: boolean
          description: Always false.
      required:
      - runId
      - errorMessage
      - modelLocked
    RunEvent:
      type: object
      properties:
        runId:
          type: string
        event:
          $ref: '#/components/schemas/AgentEvent'
      required:
      - runId
      - event
    RunFinished:
      type: object
      properties:
        runId:
          type: string
        stopReason:
          type: string
          enum:
          - stop
          - aborted
        modelLocked:
          type: boolean
          description: Always false.
        cutShort:
          type: string
          description: Why the agent's answer is not all that it had to say.
      required:
      - runId
      - stopReason
      - modelLocked
    RunKind:
      type: string
      enum:
      - compaction
      description: Set for a run that no message began.
    RunMessage:
      type: object
      properties:
        runId:
          type: string
        message:
          $ref: '#/components/schemas/Message'
      required:
      - runId
      - message
    RunStarted:
      type: object
      properties:
        runId:
          type: string
        kind:
          $ref: '#/components/schemas/RunKind'
      required:
      - runId
    ScopedServer:
      type: object
      properties:
        id:
          type: string
          description: The `group` of its instances.
        name:
          type: string
        scope:
          $ref: '#/components/schemas/ServerScope'
        stopped:
          type: boolean
          description: The user has stopped it, so its new instances do not start.
      required:
      - id
      - name
      - scope
      - stopped
      description: A configured server with an instance for each project or each client.
    Sent:
      type: object
      properties:
        sessionId:
          type: string
        runId:
          type: string
        eventId:
          type: string
        delivery:
          $ref: '#/components/schemas/Delivery'
      required:
      - sessionId
      - runId
      - eventId
      - delivery
      description: The message is stored.
    Server:
      type: object
      properties:
        name:
          type: string
        layer:
          $ref: '#/components/schemas/ServerLayer'
        scope:
          $ref: '#/components/schemas/ServerScope'
        status:
          $ref: '#/components/schemas/ServerStatus'
        toolCount:
          type: integer
        target:
          type: string
          description: The command line or URL, with secrets masked.
        env:
          type: object
          additionalProperties:
            type: string
          description: Each value is masked.
        headers:
          type: object
          additionalProperties:
            type: string
          description: Each value is masked.
        errorMessage:
          type: string
        promptSupport:
          type: boolean
        resourceSupport:
          type: boolean
        projectShadowed:
          type: boolean
          description: The project has an entry of this name, whose place this one takes.
        withheld:
          type: array
          items:
            type: string
        fingerprint:
          type: string
          description: 'For a project''s own entry: what to send in order to trust it.'
        trusted:
          type: boolean
          description: For a project's own entry.
        runs:
          type: array
          items:
            type: string
          description: 'For a project''s own entry: exactly what it would do.'
      required:
      - name
      - layer
      - scope
      - status
      - toolCount
      - target
    ServerLayer:
      type: string
      enum:
      - global
      - runtime
      - project
    ServerList:
      type: object
      properties:
        servers:
          type: array
          items:
            $ref: '#/components/schemas/Server'
        elsewhere:
          type: array
          uniqueItems: true
          items:
            type: string
          description: The names of the servers that only other projects get. With no `cwd`, those are among `servers`.
        awaitingTrust:
          type: array
          items:
            type: string
          description: Whatever the `cwd`, each folder in which a client is connected and a server waits for trust.
        problems:
          type: array
          items:
            type: string
      required:
      - servers
      - problems
      description: The servers that the project sees.
    ServerScope:
      type: string
      enum:
      - shared
      - project
      - session
      description: Who shares one process of a server.
    ServerStatus:
      type: string
      enum:
      - connected
      - starting
      - idle
      - stopped
      - failed
      - disabled
      - blocked
      description: An `idle` server needs no process now. A `blocked` server is untrusted or shadowed.
    Session:
      type: object
      properties:
        id:
          type: string
        projectId:
          type: string
        workspaceId:
          type: string
        cwd:
          type: string
        orderKey:
          type: string
          description: A subagent has none, so clients do not list it.
        archived:
          type: boolean
        status:
          $ref: '#/components/schemas/SessionStatus'
        providerId:
          type: string
          description: The agent kind.
        modelId:
          type: string
        effort:
          type: string
        permissionMode:
          $ref: '#/components/schemas/Mode'
        titleStatus:
          $ref: '#/components/schemas/TitleStatus'
        title:
          type: string
        draft:
          type: string
        draftUpdatedAt:
          type: integer
        createdAt:
          type: integer
        updatedAt:
          type: integer
        lastMessageAt:
          type: integer
        lastEventId:
          type: string
        trackUnread:
          type: boolean
        unread:
          $ref: '#/components/schemas/Unread'
        sessionTokenCount:
          $ref: '#/components/schemas/TokenCount'
        inboxItems:
          type: array
          items:
            $ref: '#/components/schemas/InboxItem'
        origin:
          $ref: '#/components/schemas/Origin'
        agentSessionId:
          type: string
          description: The agent's own id for an observed or launched session.
        stale:
          type: boolean
          description: Set if the agent of an observed or launched session is running, but has shown no sign of life for a while.
        ended:
          type: boolean
          description: Set once the agent of such a session has exited.
        parentSessionId:
          type: string
        workflowId:
          type: string
        depth:
          type: integer
          maximum: 255
          description: From 1 for a subagent.
        treeTokens:
          type: integer
          description: Its own tokens and those of its subagents.
        costUsd:
          type: number
        costIsListPrice:
          type: boolean
          description: Set if some of the cost is worked out from list prices, and was not reported by the agent.
        costIsPartial:
          type: boolean
          description: Set if some of what it used has no known cost.
        activity:
          $ref: '#/components/schemas/Activity'
        activeTurn:
          $ref: '#/components/schemas/ActiveTurn'
        modelLocked:
          type: boolean
          description: Always false.
        models:
          type: array
          items:
            $ref: '#/components/schemas/Model'
        snapshot:
          $ref: '#/components/schemas/NoMessages'
        tasks:
          type: array
          items:
            $ref: '#/components/schemas/Task'
        pendingUserInputs:
          type: array
          items:
            $ref: '#/components/schemas/InputRequest'
        pendingSteeringMessages:
          type: array
          items:
            $ref: '#/components/schemas/PendingSteering'
        undeliveredMessageIds:
          type: array
          items:
            type: string
          description: The messages that a stop or a failure kept from the agent. They go with the next, unless they are dropped.
        droppedMessageIds:
          type: array
          items:
            type: string
          description: The newest 256 messages that the agent will never get.
        pendingExternalToolCalls:
          type: array
          items:
            $ref: '#/components/schemas/ExternalToolCall'
        goal:
          $ref: '#/components/schemas/Goal'
        systemPrompt:
          type: string
        appendSystemPrompt:
          type: string
        externalTools:
          type: array
          items:
            $ref: '#/components/schemas/ExternalTool'
        skills:
          type: array
          items:
            $ref: '#/components/schemas/DurableSkill'
      required:
      - id
      - projectId
      - cwd
      - archived
      - status
      - providerId
      - modelId
      - permissionMode
      - titleStatus
      - createdAt
      - updatedAt
      - lastEventId
      - trackUnread
      - origin
      - depth
      - activity
      - modelLocked
      - models
      - snapshot
      - tasks
      - pendingUserInputs
      - pendingSteeringMessages
      - pendingExternalToolCalls
      description: A session, as everything but a list shows it.
    SessionAnswer:
      type: object
      properties:
        session:
          $ref: '#/components/schemas/Session'
      required:
      - session
      description: The session.
    SessionArchived:
      type: object
      properties:
        archived:
          type: boolean
      required:
      - archived
    SessionList:
      type: object
      properties:
        cursor:
          type: string
        sessions:
          type: array
          items:
            $ref: '#/components/schemas/SessionRow'
        nextPage:
          type: string
          description: Set if there are older ones.
      required:
      - cursor
      - sessions
      description: The sessions, oldest first. A subagent is listed only while it has an open question.
    SessionRow:
      type: object
      properties:
        id:
          type: string
        projectId:
          type: string
        workspaceId:
          type: string
        cwd:
          type: string
        orderKey:
          type: string
          description: A subagent has none, so clients do not list it.
        archived:
          type: boolean
        status:
          $ref: '#/components/schemas/SessionStatus'
        providerId:
          type: string
          description: The agent kind.
        modelId:
          type: string
        effort:
          type: string
        permissionMode:
          $ref: '#/components/schemas/Mode'
        titleStatus:
          $ref: '#/components/schemas/TitleStatus'
        title:
          type: string
        draft:
          type: string
        draftUpdatedAt:
          type: integer
        createdAt:
          type: integer
        updatedAt:
          type: integer
        lastMessageAt:
          type: integer
        lastEventId:
          type: string
        trackUnread:
          type: boolean
        unread:
          $ref: '#/components/schemas/Unread'
        sessionTokenCount:
          $ref: '#/components/schemas/TokenCount'
        inboxItems:
          type: array
          items:
            $ref: '#/components/schemas/InboxItem'
        origin:
          $ref: '#/components/schemas/Origin'
        agentSessionId:
          type: string
          description: The agent's own id for an observed or launched session.
        stale:
          type: boolean
          description: Set if the agent of an observed or launched session is running, but has shown no sign of life for a while.
        ended:
          type: boolean
          description: Set once the agent of such a session has exited.
        parentSessionId:
          type: string
        workflowId:
          type: string
        depth:
          type: integer
          maximum: 255
          description: From 1 for a subagent.
        treeTokens:
          type: integer
          description: Its own tokens and those of its subagents.
        costUsd:
          type: number
        costIsListPrice:
          type: boolean
          description: Set if some of the cost is worked out from list prices, and was not reported by the agent.
        costIsPartial:
          type: boolean
          description: Set if some of what it used has no known cost.
      required:
      - id
      - projectId
      - cwd
      - archived
      - status
      - providerId
      - modelId
      - permissionMode
      - titleStatus
      - createdAt
      - updatedAt
      - lastEventId
      - trackUnread
      - origin
      - depth
      description: What lists show of a session.
    SessionSnapshot:
      type: object
      properties:
        cursor:
          type: string
        resumed:
          type: boolean
          description: Always false.
        lastEventId:
          type: string
        activity:
          $ref: '#/components/schemas/Activity'
        session:
          $ref: '#/components/schemas/Session'
        partial:
          description: What is still streaming.
          $ref: '#/components/schemas/RunMessage'
        append:
          type: boolean
          description: Set if the transcript is to be added to the one that the client has.
        transcript:
          $ref: '#/components/schemas/Transcript'
      required:
      - cursor
      - resumed
      - lastEventId
      - activity
      - session
      - transcript
      description: A session and its newest turns, at one cursor.
    SessionStatus:
      oneOf:
      - type: string
        enum:
        - idle
        - queued
        - running
        - completed
        - aborted
        - error
      - type: string
        const: archived
        description: It went with its workspace.
    SetupStep:
      oneOf:
      - type: object
        properties:
          kind:
            type: string
            const: checkout
        required:
        - kind
        description: Making the branch and the folder, with its submodules.
      - type: object
        properties:
          kind:
            type: string
            const: copy
        required:
        - kind
        description: Copying ignored files in.
      - type: object
        properties:
          kind:
            type: string
            const: command
          number:
            type: integer
          count:
            type: integer
          command:
            type: string
        required:
        - kind
        - number
        - count
        - command
        description: Running the command with this number, from 1, of `count`.
      description: This is stored, and sent to clients.
    SetupTrust:
      type: object
      additionalProperties: false
      properties:
        fingerprint:
          type: string
          description: That of the set-up which the user has seen. Without it, trust is withdrawn.
      description: Which version of a project's set-up is trusted.
    Sidebar:
      type: object
      additionalProperties: false
      properties:
        label:
          type: string
        order:
          type: integer
        icon:
          type: string
      required:
      - label
      - order
    SignInCode:
      type: object
      properties:
        code:
          type: string
        url:
          type: string
          description: The page's address, with the code in it.
      required:
      - code
      - url
      description: A one-time code.
    SignedIn:
      type: object
      properties:
        id:
          type: string
          description: The browser's, by which the credential is revoked.
        token:
          type: string
      required:
      - id
      - token
      description: A credential of the browser's own. On the port it is shown in place of the token.
    SignedInBrowser:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
          description: Such as Firefox.
        signedInAt:
          type: integer
      required:
      - id
      - name
      - signedInAt
    Skill:
      type: object
      properties:
        name:
          type: string
        description:
          type: string
        location:
          type: string
          description: The path of its `SKILL.md`, or `builtin:<name>`.
        source:
          $ref: '#/components/schemas/SkillSource'
        manual:
          type: boolean
          description: Set if models are not told of it. They read it when the user names it.
      required:
      - name
      - description
      - location
      - source
    SkillSource:
      oneOf:
      - type: string
        enum:
        - plugin
        - builtin
        - user
        - project
      - type: string
        const: durable
        description: An application has it, for one session.
    Skills:
      type: object
      properties:
        skills:
          type: array
          items:
            $ref: '#/components/schemas/Skill'
          description: Sorted by name.
        skipped:
          type: array
          items:
            $ref: '#/components/schemas/SkippedSkill'
        shadowed:
          type: array
          items:
            $ref: '#/components/schemas/Skill'
          description: Valid skills that lost their name to another.
      required:
      - skills
      - skipped
      - shadowed
      description: The skills that an agent in a project has.
    SkippedSkill:
      type: object
      properties:
        path:
          type: string
        reason:
          type: string
      required:
      - path
      - reason
      description: A file that is not a valid skill.
    Source:
      type: string
      enum:
      - authoritative
      - best_effort
    Span:
      type: object
      properties:
        kind:
          $ref: '#/components/schemas/SpanKind'
        startedAt:
          type: integer
        endedAt:
          type: integer
        outcome:
          $ref: '#/components/schemas/SpanOutcome'
        runId:
          type: string
          description: For a span of work.
        requestId:
          type: string
          description: For a question.
      required:
      - kind
      - startedAt
    SpanKind:
      type: string
      enum:
      - waiting
      - working
      - asking
    SpanOutcome:
      type: string
      enum:
      - completed
      - aborted
      - error
      - answered
      - cancelled
    Spend:
      type: object
      properties:
        days:
          type: integer
        firstDay:
          type: string
          description: In local time, as `2026-01-31`.
        utcOffsetMins:
          type: integer
          description: How far the local time of the rows is ahead of UTC now.
        total:
          $ref: '#/components/schemas/SpendTotal'
        rows:
          type: array
          items:
            $ref: '#/components/schemas/SpendRow'
          description: One for each day, kind, model and project.
        tables:
          type: array
          items:
            $ref: '#/components/schemas/SpendTable'
        unpricedModels:
          type: array
          items:
            type: string
          description: The models whose use has no cost in these sums.
        problems:
          type: array
          items:
            type: string
          description: Why some use may be missing from these sums.
      required:
      - days
      - firstDay
      - utcOffsetMins
      - total
      - rows
      - tables
      - unpricedModels
      - problems
      description: The sums of the last `days`.
    SpendGroup:
      type: object
      properties:
        name:
          type:
          - string
          - 'null'
          description: A local date or time for a length of time, and otherwise the id, kind, model or folder. Null if not reported.
        kind:
          type: string
          description: Of a block or a session.
        project:
          type: string
          description: Of a session.
        startsAt:
          type: integer
          description: Of a length of time or a session.
        endsAt:
          type: integer
          description: Of a length of time.
        isCut:
          type: boolean
          description: It began before the period, and only its part within the period is counted.
        costUsd:
          type:
          - number
          - 'null'
          description: Null when nothing that was used has a known cost.
        costIsPartial:
          type: boolean
          description: Some of what was used has no known cost, so the real cost is higher.
        costIsListPrice:
          type: boolean
          description: Some of the cost is worked out from list prices, and was not reported by the agent.
        input:
          type: integer
          description: Includes what was written to the cache.
        output:
          type: integer
        cacheRead:
          type: integer
        cacheWrite:
          type: integer
        tokens:
          type: integer
          description: '`input` and `output` together.'
      required:
      - name
      - isCut
      - costUsd
      - costIsPartial
      - costIsListPrice
      - input
      - output
      - cacheRead
      - cacheWrite
      - tokens
      description: One line of a table.
    SpendGrouping:
      type: string
      enum:
      - day
      - week
      - month
      - block
      - session
      - kind
      - model
      - project
    SpendRow:
      type: object
      properties:
        day:
          type: string
          description: In local time, as `2026-01-31`.
        kind:
          type: string
        model:
          type:
          - string
          - 'null'
        project:
          type:
          - string
          - 'null'
        costUsd:
          type:
          - number
          - 'null'
          description: Null when nothing that was used has a known cost.
        costIsPartial:
          type: boolean
          description: Some of what was used has no known cost, so the real cost is higher.
        costIsListPrice:
          type: boolean
          description: Some of the cost is worked out from list prices, and was not reported by the agent.
        input:
          type: integer
          description: Includes what was written to the cache.
        output:
          type: integer
        cacheRead:
          type: integer
        cacheWrite:
          type: integer
        tokens:
          type: integer
          description: '`input` and `output` together.'
      required:
      - day
      - kind
      - model
      - project
      - costUsd
      - costIsPartial
      - costIsListPrice
      - input
      - output
      - cacheRead
      - cacheWrite
      - tokens
    SpendTable:
      type: object
      properties:
        by:
          $ref: '#/components/schemas/SpendGrouping'
        groups:
          type: array
          items:
            $ref: '#/components/schemas/SpendGroup'
          description: Lengths of time come oldest first, and all else dearest first.
      required:
      - by
      - groups
    SpendTotal:
      type: object
      properties:
        costUsd:
          type:
          - number
          - 'null'
          description: Null when nothing that was used has a known cost.
        costIsPartial:
          type: boolean
          description: Some of what was used has no known cost, so the real cost is higher.
        costIsListPrice:
          type: boolean
          description: Some of the cost is worked out from list prices, and was not reported by the agent.
        input:
          type: integer
          description: Includes what was written to the cache.
        output:
          type: integer
        cacheRead:
          type: integer
        cacheWrite:
          type: integer
        tokens:
          type: integer
          description: '`input` and `output` together.'
        sessions:
          type: integer
      required:
      - costUsd
      - costIsPartial
      - costIsListPrice
      - input
      - output
      - cacheRead
      - cacheWrite
      - tokens
      - sessions
    Statistics:
      type: object
      properties:
        before:
          $ref: '#/components/schemas/ContextSize'
        after:
          $ref: '#/components/schemas/ContextSize'
      required:
      - before
      - after
      description: The size of the context on each side of a compaction.
    StatusChanged:
      type: object
      properties:
        status:
          $ref: '#/components/schemas/SessionStatus'
      required:
      - status
    SteeringApplied:
      type: object
      properties:
        runId:
          type: string
        messageIds:
          type: array
          items:
            type: string
      required:
      - runId
      - messageIds
    Stopping:
      type: object
      properties:
        pid:
          type: integer
        lost:
          type: string
          description: Says that changes were not stored, and why.
      required:
      - pid
      description: The daemon is about to stop.
    StorageAnswer:
      type: object
      properties:
        value:
          description: From `get`, if there is one.
        keys:
          type: array
          items:
            type: string
          description: From `list`.
      description: It is done.
    SupervisorChanged:
      description: A child is new, has changed or is gone.
      oneOf:
      - type: object
        properties:
          child:
            $ref: '#/components/schemas/Child'
        required:
        - child
      - type: object
        properties:
          removed:
            type: string
            description: A child's id.
        required:
        - removed
    SystemNotice:
      type: object
      properties:
        message:
          $ref: '#/components/schemas/Message'
      required:
      - message
    Task:
      type: object
      properties:
        id:
          type: string
        subject:
          type: string
        description:
          type: string
        status:
          $ref: '#/components/schemas/TaskStatus'
        blocks:
          type: array
          items:
            type: string
        blockedBy:
          type: array
          items:
            type: string
      required:
      - id
      - subject
      - description
      - status
      - blocks
      - blockedBy
      description: One step of the agent's plan.
    TaskStatus:
      type: string
      enum:
      - pending
      - in_progress
      - completed
    TasksChanged:
      type: object
      properties:
        tasks:
          type: array
          items:
            $ref: '#/components/schemas/Task'
      required:
      - tasks
    Timeline:
      type: object
      properties:
        cursor:
          type: string
        scope:
          $ref: '#/components/schemas/TimelineScope'
        agents:
          type: array
          items:
            $ref: '#/components/schemas/Lane'
        nextPage:
          type: string
          description: Set if there are older sessions.
      required:
      - cursor
      - scope
      - agents
      description: The sessions' spans.
    TimelineScope:
      oneOf:
      - type: object
        properties:
          kind:
            type: string
            const: global
        required:
        - kind
      - type: object
        properties:
          kind:
            type: string
            const: project
          projectId:
            type: string
        required:
        - kind
        - projectId
      - type: object
        properties:
          kind:
            type: string
            const: workspace
          projectId:
            type: string
          workspaceId:
            type: string
        required:
        - kind
        - projectId
        - workspaceId
      - type: object
        properties:
          kind:
            type: string
            const: session
          sessionId:
            type: string
        required:
        - kind
        - sessionId
      description: Which sessions are meant. A session comes with all below it.
    TitleChanged:
      type: object
      properties:
        status:
          $ref: '#/components/schemas/TitleStatus'
        title:
          type: string
      required:
      - status
      - title
    TitleStatus:
      type: string
      enum:
      - idle
      - ready
    TmuxPane:
      type: object
      properties:
        pane:
          type: string
          description: Its id, such as `%3`.
        socket:
          type: string
          description: The path of its server's socket.
        serverPid:
          type: integer
          description: A later server on that socket gives the same ids to other panes.
      required:
      - pane
      - socket
      - serverPid
      description: A pane of tmux.
    TokenCount:
      type: object
      properties:
        lastContextTokens:
          type: integer
        totalTokens:
          type: integer
      required:
      - lastContextTokens
      - totalTokens
    Tool:
      type: object
      additionalProperties: true
      description: A tool, as MCP defines it.
      required:
      - name
      - inputSchema
      properties:
        name:
          type: string
        description:
          type: string
        inputSchema:
          type: object
    ToolAnswer:
      type: object
      properties:
        result:
          $ref: '#/components/schemas/ToolResult'
      required:
      - result
      description: The tool's result.
    ToolListing:
      type: object
      properties:
        tools:
          type: array
          items:
            $ref: '#/components/schemas/Tool'
        sources:
          type: array
          items:
            $ref: '#/components/schemas/ToolSource'
      required:
      - tools
      - sources
      description: The tools, and whose each is.
    ToolName:
      type: object
      properties:
        name:
          type: string
          description: As it is listed.
        own:
          type: string
          description: As its server knows it.
      required:
      - name
      - own
    ToolResult:
      type: object
      additionalProperties: true
      description: A tool's result, as MCP defines it.
      required:
      - content
      properties:
        content:
          type: array
          items:
            type: object
        isError:
          type: boolean
        structuredContent: {}
    ToolSource:
      type: object
      properties:
        name:
          type: string
        child:
          type: string
          description: The id of the child that serves it.
        tools:
          type: array
          items:
            $ref: '#/components/schemas/ToolName'
      required:
      - name
      - child
      - tools
      description: A server, and the tools that it has.
    ToolStats:
      type: object
      properties:
        server:
          type: string
        tool:
          type: string
        calls:
          type: integer
        errors:
          type: integer
          description: Those that ended with `error` or `timeout`.
        medianMs:
          type: number
          description: Of the calls that ran to their end. Absent if none did.
        p95Ms:
          type: number
        contextTokens:
          type: integer
          description: An estimate of what its definition adds to a prompt. Absent if it is not on offer.
      required:
      - server
      - tool
      - calls
      - errors
    Transcript:
      type: object
      properties:
        messages:
          type: array
          items:
            $ref: '#/components/schemas/Message'
        turns:
          type: array
          items:
            $ref: '#/components/schemas/Turn'
        messageCreatedAt:
          type: object
          additionalProperties:
            type: integer
        messageEventId:
          type: object
          additionalProperties:
            type: string
        messageSteeredAt:
          type: object
          additionalProperties:
            type: integer
        notices:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        permissionReviews:
          type: array
          items:
            $ref: '#/components/schemas/Review'
        complete:
          type: boolean
          description: No older turn is left out.
      required:
      - messages
      - turns
      - messageCreatedAt
      - messageEventId
      - messageSteeredAt
      - notices
      - permissionReviews
      - complete
    Turn:
      type: object
      properties:
        runId:
          type: string
        startedAt:
          type: integer
        kind:
          $ref: '#/components/schemas/RunKind'
        groups:
          type: array
          items:
            $ref: '#/components/schemas/TurnGroup'
        endedAt:
          type: integer
        outcome:
          $ref: '#/components/schemas/Outcome'
        errorMessage:
          type: string
        cutShort:
          type: string
          description: Why the agent's answer is not all that it had to say.
        messageIds:
          type: array
          items:
            type: string
      required:
      - runId
      - startedAt
      - messageIds
      description: A run, as the transcript has it.
    TurnGroup:
      type: object
      properties:
        id:
          type: string
        startedAt:
          type: integer
        endedAt:
          type: integer
        outcome:
          $ref: '#/components/schemas/Outcome'
        reason:
          $ref: '#/components/schemas/GroupEndReason'
        errorMessage:
          type: string
      required:
      - id
      - startedAt
      description: A stretch of a run that no steer or compaction interrupts.
    UninstallAnswer:
      type: object
      properties:
        plugin:
          $ref: '#/components/schemas/UninstalledPlugin'
      required:
      - plugin
      description: The plugin's code is gone, and its data stays.
    UninstalledPlugin:
      type: object
      properties:
        name:
          type: string
        folder:
          type: string
        dataDirectory:
          type: string
      required:
      - name
      - folder
      - dataDirectory
    Unread:
      type: object
      properties:
        reason:
          $ref: '#/components/schemas/Attention'
        since:
          type: integer
      required:
      - reason
      - since
    UnusedTools:
      type: object
      properties:
        server:
          type: string
        tools:
          type: array
          items:
            type: string
        contextTokens:
          type: integer
        command:
          type: string
          description: The command that hides them. There is none for a project's own server, or for a part of a plugin.
      required:
      - server
      - tools
      - contextTokens
      description: The tools of one server that are on offer, and that nobody called.
    Update:
      type: object
      properties:
        cursor:
          type: string
        event:
          $ref: '#/components/schemas/Event'
      required:
      - cursor
      - event
      description: The frame of one event.
    Usage:
      type: object
      properties:
        providerId:
          type: string
        vendor:
          type: string
          enum:
          - claude
          - codex
          - grok
          description: Rig's shape has no word for any other kind, which is given as `claude`.
        capturedAt:
          type: integer
        planName:
          type:
          - string
          - 'null'
        exhausted:
          type: boolean
        credits:
          type: 'null'
        windows:
          $ref: '#/components/schemas/UsageWindows'
      required:
      - providerId
      - vendor
      - capturedAt
      - planName
      - exhausted
      - credits
      - windows
    UsageWindow:
      type: object
      properties:
        usedPercent:
          type: integer
          maximum: 255
        startsAt:
          type:
          - integer
          - 'null'
        resetsAt:
          type:
          - integer
          - 'null'
        durationMs:
          type: integer
      required:
      - usedPercent
      - startsAt
      - resetsAt
      - durationMs
    UsageWindows:
      type: object
      properties:
        fiveHour:
          oneOf:
          - $ref: '#/components/schemas/UsageWindow'
          - type: 'null'
        weekly:
          oneOf:
          - $ref: '#/components/schemas/UsageWindow'
          - type: 'null'
        monthly:
          oneOf:
          - $ref: '#/components/schemas/UsageWindow'
          - type: 'null'
      required:
      - fiveHour
      - weekly
      - monthly
    UserPresence:
      type: object
      properties:
        since:
          type: integer
        presence:
          $ref: '#/components/schemas/PresenceOption'
        presences:
          type: array
          items:
            $ref: '#/components/schemas/PresenceOption'
      required:
      - since
      - presence
      - presences
      description: Always online.
    Workflow:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        file:
          type: string
        cwd:
          type: string
        status:
          $ref: '#/components/schemas/WorkflowStatus'
        createdAt:
          type: integer
        endedAt:
          type: integer
        phase:
          type: string
        agents:
          $ref: '#/components/schemas/WorkflowCounts'
        totalTokens:
          type: integer
        costUsd:
          type: number
        costIsListPrice:
          type: boolean
          description: Set if some of the cost is worked out from list prices, and was not reported by the agent.
        costIsPartial:
          type: boolean
          description: Set if some of what it used has no known cost.
        error:
          type: string
        resumedFrom:
          type: string
        parentSessionId:
          type: string
        result:
          description: What the script returned. Lists and events leave it out.
      required:
      - id
      - name
      - file
      - cwd
      - status
      - createdAt
      - agents
      - totalTokens
      description: One execution of a workflow's script.
    WorkflowAnswer:
      type: object
      properties:
        workflow:
          $ref: '#/components/schemas/Workflow'
      required:
      - workflow
      description: The workflow.
    WorkflowCall:
      type: object
      properties:
        key:
          type: string
        label:
          type: string
        phase:
          type: string
        status:
          $ref: '#/components/schemas/WorkflowStatus'
        sessionId:
          type: string
        workspaceId:
          type: string
          description: The workspace that it made or used.
        error:
          type: string
        reused:
          type: boolean
          description: Set if the answer was taken from the workflow that this one resumes.
        endedAt:
          type: integer
      required:
      - key
      - label
      - status
      description: One `agent()`, `diff()` or `merge()` of the script. An agent's answer is in its session.
    WorkflowCallChanged:
      type: object
      properties:
        workflowId:
          type: string
        call:
          $ref: '#/components/schemas/WorkflowCall'
      required:
      - workflowId
      - call
    WorkflowCounts:
      type: object
      properties:
        running:
          type: integer
        done:
          type: integer
        failed:
          type: integer
        reused:
          type: integer
      required:
      - running
      - done
      - failed
      - reused
      description: How many of a workflow's calls are in each state.
    WorkflowDetails:
      type: object
      properties:
        cursor:
          type: string
        workflow:
          $ref: '#/components/schemas/Workflow'
        calls:
          type: array
          items:
            $ref: '#/components/schemas/WorkflowCall'
        log:
          type: array
          items:
            $ref: '#/components/schemas/WorkflowLogLine'
      required:
      - cursor
      - workflow
      - calls
      - log
      description: The workflow, with its calls and its log.
    WorkflowList:
      type: object
      properties:
        cursor:
          type: string
        workflows:
          type: array
          items:
            $ref: '#/components/schemas/Workflow'
        nextPage:
          type: string
          description: Set if there are older ones.
      required:
      - cursor
      - workflows
      description: The workflows, newest first. Without `limit`, the newest 200.
    WorkflowLogLine:
      type: object
      properties:
        at:
          type: integer
        text:
          type: string
      required:
      - at
      - text
    WorkflowLogged:
      type: object
      properties:
        workflowId:
          type: string
        at:
          type: integer
        text:
          type: string
      required:
      - workflowId
      - at
      - text
    WorkflowStatus:
      type: string
      enum:
      - running
      - completed
      - failed
      - stopped
    Workspace:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        path:
          type: string
        orderKey:
          type: string
        presence:
          type: string
          enum:
          - present
          - missing
          description: Whether the folder exists.
        version:
          type: integer
          description: Rises with each change.
        createdAt:
          type: integer
        updatedAt:
          type: integer
        archivedAt:
          type: integer
        git:
          $ref: '#/components/schemas/Git'
        projectId:
          type: string
        status:
          $ref: '#/components/schemas/WorkspaceStatus'
        baseRef:
          type: string
        error:
          type: string
          description: Why it failed, or why its folder was kept.
        kind:
          type: string
          enum:
          - git_worktree
        targetBranch:
          type: string
          description: The branch that it came from, and is merged into.
        setupStep:
          description: What set-up is doing, or was doing when it failed.
          $ref: '#/components/schemas/SetupStep'
        warnings:
          type: array
          items:
            type: string
          description: What set-up went without.
      required:
      - id
      - name
      - path
      - orderKey
      - presence
      - version
      - createdAt
      - updatedAt
      - projectId
      - status
      - kind
      description: A worktree of a project.
    WorkspaceAnswer:
      type: object
      properties:
        workspace:
          $ref: '#/components/schemas/Workspace'
      required:
      - workspace
    WorkspaceChanged:
      type: object
      properties:
        workspace:
          $ref: '#/components/schemas/Workspace'
        mutationId:
          type: string
      required:
      - workspace
    WorkspaceConflict:
      type: object
      properties:
        error:
          type: string
        workspace:
          $ref: '#/components/schemas/Workspace'
      required:
      - error
      - workspace
      description: The workspace has another version.
    WorkspaceDiff:
      type: object
      properties:
        base:
          type: string
          description: The commit that it is compared with.
        totals:
          $ref: '#/components/schemas/ChangeTotals'
        files:
          type: array
          items:
            $ref: '#/components/schemas/ChangedFile'
          description: The first 20,000, by path.
        patch:
          type: string
          description: In Git's format. It has no lines of a file that is `omitted`.
        patchIsCut:
          type: boolean
          description: The patch ends before the changes do.
      required:
      - base
      - totals
      - files
      - patch
      - patchIsCut
      description: All that a workspace has changed since its base, committed or not.
    WorkspaceStatus:
      type: string
      enum:
      - initializing
      - ready
      - failed
      - archiving
      - archived
    WorkspaceSummaries:
      type: object
      properties:
        workspaces:
          type: array
          items:
            $ref: '#/components/schemas/WorkspaceSummary'
      required:
      - workspaces
      description: The workspaces, oldest first.
    WorkspaceSummary:
      type: object
      properties:
        id:
          type: string
        name:
          type: string
        path:
          type: string
        orderKey:
          type: string
        presence:
          type: string
          enum:
          - present
          - missing
          description: Whether the folder exists.
        version:
          type: integer
          description: Rises with each change.
        createdAt:
          type: integer
        updatedAt:
          type: integer
        archivedAt:
          type: integer
        git:
          $ref: '#/components/schemas/Git'
        projectId:
          type: string
        status:
          $ref: '#/components/schemas/WorkspaceStatus'
        baseRef:
          type: string
        error:
          type: string
          description: Why it failed, or why its folder was kept.
        kind:
          type: string
          enum:
          - git_worktree
        targetBranch:
          type: string
          description: The branch that it came from, and is merged into.
        setupStep:
          description: What set-up is doing, or was doing when it failed.
          $ref: '#/components/schemas/SetupStep'
        warnings:
          type: array
          items:
            type: string
          description: What set-up went without.
        sessions:
          type: integer
          description: How many it has had, subagents included.
        working:
          type: integer
          description: How many of them have a run.
        lastSessionId:
          type: string
          description: The newest driven session that may change its files.
        costUsd:
          type: number
        costIsListPrice:
          type: boolean
          description: Set if some of the cost is worked out from list prices, and was not reported by the agent.
        costIsPartial:
          type: boolean
          description: Set if some of what it used has no known cost.
        changes:
          description: Left out if Git cannot say, as when the folder is gone.
          $ref: '#/components/schemas/ChangeTotals'
      required:
      - id
      - name
      - path
      - orderKey
      - presence
      - version
      - createdAt
      - updatedAt
      - projectId
      - status
      - kind
      - sessions
      - working
      description: A workspace, with what has been done in it.
