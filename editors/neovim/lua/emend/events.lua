-- Passing what the server says on to the state and the windows.
local changes = require('emend.changes')
local chat = require('emend.chat')
local client = require('emend.client')
local files = require('emend.files')
local input = require('emend.chat.input')
local options = require('emend.options')
local review = require('emend.review')
local state = require('emend.state')
local text = require('emend.text')

local M = {}

local REDRAW_MS = 30

local is_redraw_due = false
---@type integer?
local client_id
---An older program's events lack fields that this plugin reads.
local is_too_old = false
---@type string?, string?
local first_mode, chosen_mode

local function redraw_soon()
  if is_redraw_due then
    return
  end
  is_redraw_due = true
  vim.defer_fn(function()
    is_redraw_due = false
    chat.draw()
    vim.api.nvim_exec_autocmds('User', { pattern = 'EmendChanged', modeline = false })
    vim.cmd.redrawstatus({ bang = true })
  end, REDRAW_MS)
end

---@type table<string, fun(event: table)>
local reactions = { approvalSettled = review.update }

---A new server starts in the settings' mode, which may allow more than the one that the user chose.
function reactions.status(event)
  if first_mode then
    chosen_mode = event.mode ~= first_mode and event.mode or nil
    return
  end
  first_mode = event.mode
  if chosen_mode then
    client.execute('emend.mode', { chosen_mode })
  end
  client.send_waiting()
end

function reactions.conversationStarted(event)
  if event.isResumed and (options.get().auto_chat or chat.is_visible()) then
    chat.show()
  end
end

function reactions.prompt(event)
  chat.on_prompt(event.text)
end

function reactions.approval(event)
  review.update()
  if not review.is_visible() then
    text.tell(event.title, 'warning')
  end
end

function reactions.call(event)
  if event.state ~= 'running' then
    files.reload_changed()
    review.on_call_ended()
  end
end

function reactions.background(event)
  -- An agent's commands and edits have no `call` events.
  files.reload_changed()
  if event.titles[1] and not chat.is_visible() then
    text.tell(event.titles[#event.titles] .. '…')
  end
end

function reactions.changes(event)
  changes.update(event.uri)
end

function reactions.draft(event)
  chat.give_back(event.text)
end

function reactions.notice(event)
  -- An undo may have written files.
  files.reload_changed()
  -- A window that opens while the user types would move their text.
  local may_open = options.get().auto_chat and not vim.startswith(vim.fn.mode(), 'i')
  if chat.is_following() or event.isRecord then
    return
  elseif event.level ~= 'info' and may_open and #event.text > vim.v.echospace - 10 then
    -- What to do about it is often at the end, which the message line would cut off.
    chat.show()
  else
    text.tell(event.text, event.level)
  end
end

reactions.text = review.stop_waiting

function reactions.runEnded(event)
  review.stop_waiting()
  if event.outcome == 'failed' and state.current.status and state.current.status.model == '' then
    text.tell('There is no model to use. :Emend setup finds one', 'warning')
  end
  if event.outcome == 'answered' and not chat.is_visible() then
    local last = state.current.entries[#state.current.entries]
    local ending = last and last.type == 'notice' and last.text .. '. ' or ''
    text.tell(('Answered. %s:Emend shows the chat'):format(ending))
  end
end

---@param event table
---@param context lsp.HandlerContext
function M.on_event(_, event, context)
  if context.client_id ~= client_id or is_too_old then
    return
  end
  state.apply(event)
  if event.type == 'prompt' then
    input.remember(event.text)
  end
  redraw_soon()
  if reactions[event.type] and not event.isPast then
    reactions[event.type](event)
  end
end

---@param started vim.lsp.Client
function M.on_init(started)
  client_id, first_mode = started.id, nil
  is_too_old = client.age_problem(started) ~= nil
  state.disconnect()
  changes.clear()
  state.apply({ type = 'conversationStarted' })
  require('emend.diagnostics').add_to_code_actions(started)
  require('emend.query.diagnostics').watch_servers()
  files.watch()
  require('emend.predict').watch(started)
  local _, mistakes = options.get()
  local problem = client.age_problem(started) or mistakes[1]
  if problem then
    text.tell(problem, 'warning')
  end
end

---@param code integer
---@param signal integer
---@param id integer
function M.on_exit(code, signal, id)
  if vim.v.exiting ~= vim.NIL or (client_id ~= nil and id < client_id) then
    return
  end
  state.disconnect()
  changes.clear()
  require('emend.predict').clear()
  review.update()
  redraw_soon()
  if code ~= 0 or signal ~= 0 then
    text.tell('The server stopped. See :checkhealth emend, then :Emend restart', 'error')
  end
  client.on_exit()
end

return M
