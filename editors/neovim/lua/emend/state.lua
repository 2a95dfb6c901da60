-- What the server's events have said so far. docs/clients.md describes them.
local M = {}

---@class emend.Entry
---@field entry integer
---@field type 'prompt'|'text'|'reasoning'|'call'|'notice'
---@field text string
---@field title string
---@field state string
---@field level string
---@field diff? string
---@field output? string
---@field failures? string
---@field outputUri? string
---@field seconds? integer
---@field note? string
---@field executionMode? string
---@field uri? string
---@field line? integer
---@field blocks? emend.Block[] The code blocks among its rows.
---@field is_expanded? boolean
---@field rows? emend.Row[] As last drawn, until the entry changes.

---@class emend.Choice
---@field label string
---@field command string
---@field arguments any[]

---@class emend.Approval
---@field id integer
---@field title string
---@field detail string
---@field diff string
---@field footnote string
---@field isFollowUp boolean
---@field isQuestion boolean
---@field isMarkdown boolean
---@field choices emend.Choice[]
---@field hunks { title: string, line: integer, diff: string }[]
---@field uri? string
---@field line? integer

---@class emend.Change
---@field id integer
---@field kind 'lines'|'moved'|'deleted'
---@field title string
---@field line integer
---@field added integer
---@field diff string
---@field comments string[]
---@field extmark? integer Set once it is drawn.

---@class emend.ChangedFile
---@field uri string
---@field needsReload boolean
---@field hunks emend.Change[]

---@class emend.Status
---@field mode string
---@field model string
---@field modes { name: string, summary: string }[]
---@field models string[]

---@class emend.State
---@field entries emend.Entry[]
---@field approvals emend.Approval[] The oldest first.
---@field changes table<string, emend.ChangedFile> By their URIs.
---@field todos { content: string, status: string }[]
---@field status? emend.Status Set while the server is ready.
---@field step? string Set during a run.
---@field background string[] The titles of the agents that no run waits for.
---@field usage? { inWindow: integer, window: integer, brief: string }
M.current = { entries = {}, approvals = {}, changes = {}, todos = {}, background = {} }

local state = M.current

---@param number integer
---@return integer?
local function index_of(number)
  for index = #state.entries, 1, -1 do
    if state.entries[index].entry == number then
      return index
    end
  end
end

---@param event emend.Entry
local function put(event)
  local index = index_of(event.entry) or #state.entries + 1
  event.is_expanded = state.entries[index] and state.entries[index].is_expanded
  state.entries[index] = event
end

---@param event emend.Entry
local function append(event)
  local entry = state.entries[index_of(event.entry)]
  if entry then
    entry.text, entry.rows = entry.text .. event.text, nil
  else
    put(event)
  end
end

---@type table<string, fun(event: table)>
local changes = { prompt = put, call = put, notice = put, text = append, reasoning = append }

function changes.retract(event)
  local index = index_of(event.entry)
  if index then
    table.remove(state.entries, index)
  end
end

function changes.approval(event)
  table.insert(state.approvals, event)
end

function changes.approvalSettled(event)
  state.approvals = vim.tbl_filter(function(approval)
    return approval.id ~= event.id
  end, state.approvals)
end

function changes.conversationStarted()
  state.entries, state.todos, state.step = {}, {}, nil
end

function changes.changes(event)
  state.changes[event.uri] = event.hunks[1] and event or nil
end

function changes.todos(event)
  state.todos = event.todos
end

function changes.background(event)
  state.background = event.titles
end

function changes.status(event)
  state.status = event
end

function changes.usage(event)
  state.usage = event
end

function changes.runStarted()
  state.step = 'Starting'
end

function changes.step(event)
  state.step = event.text
end

function changes.runEnded()
  state.step = nil
end

---@param event table
function M.apply(event)
  if changes[event.type] then
    changes[event.type](event)
  end
end

---The chat stays readable until another server starts.
function M.disconnect()
  state.approvals, state.background = {}, {}
  state.status, state.step, state.usage = nil, nil, nil
end

return M
