-- `:Emend`.
local changes = require('emend.changes')
local chat = require('emend.chat')
local client = require('emend.client')
local conversations = require('emend.conversations')
local diagnostics = require('emend.diagnostics')
local models = require('emend.models')
local prompt = require('emend.prompt')
local review = require('emend.review')
local state = require('emend.state').current
local text = require('emend.text')

local M = {}

---@class emend.Subcommand
---@field run fun(rest: string, selected: emend.Subject?)
---@field takes? fun(rest: string, selected: emend.Subject?): boolean Other words after the name make the whole line a prompt.
---@field takes_lines? boolean Whether it takes other words together with a range.
---@field suggest? fun(): string[]

---@param rest string
---@return boolean
local function is_one_word(rest)
  return not rest:find('%s')
end

---@param command string
---@param pattern? string What its argument looks like, if it takes one.
---@return emend.Subcommand
local function forwarding(command, pattern)
  return {
    takes = function(rest)
      return pattern ~= nil and rest:find(pattern) ~= nil
    end,
    run = function(rest)
      client.execute(command, { rest ~= '' and rest or nil })
    end,
  }
end

---@param what 'mode'|'model'
---@param list fun(status: emend.Status): string[]
---@param pick? fun() Takes the place of the usual menu.
---@return emend.Subcommand
local function choosing(what, list, pick)
  local function suggest()
    return state.status and list(state.status) or {}
  end
  local function choose(name)
    if name then
      client.execute('emend.' .. what, { name })
    end
  end
  local function run(rest)
    if rest ~= '' then
      choose(rest)
    elseif pick then
      pick()
    elseif #suggest() > 1 then
      vim.ui.select(
        suggest(),
        { prompt = ('The %s is %s. Switch to:'):format(what, state.status[what]) },
        choose
      )
    else
      client.execute('emend.status')
    end
  end
  return { run = run, suggest = suggest, takes = is_one_word }
end

---@param act fun(target: any)
---@return emend.Subcommand
local function reviewing(act)
  return {
    run = function(scope, selected)
      act(changes.target(scope, selected))
    end,
    takes = function(rest)
      return rest == 'file' or rest == 'all'
    end,
    suggest = function()
      return { 'file', 'all' }
    end,
  }
end

---@type table<string, emend.Subcommand>
M.subcommands = {
  cancel = forwarding('emend.cancel'),
  stop = {
    run = function(id)
      client.execute(id == '' and 'emend.cancel' or 'emend.stop', { id ~= '' and id or nil })
    end,
    takes = function(rest)
      return rest:find('^%S*%d%S*$') ~= nil
    end,
  },
  withdraw = forwarding('emend.withdraw'),
  finish = forwarding('emend.finish'),
  retry = forwarding('emend.retry'),
  help = forwarding('emend.help'),
  picture = { run = chat.paste_picture },
  edit = {
    run = function(rest, selected)
      prompt.edit(rest, selected or prompt.subject_at_cursor())
    end,
    -- With no range, "edit the README" is a prompt.
    takes = function(_, selected)
      return selected ~= nil
    end,
    takes_lines = true,
  },
  diff = forwarding('emend.diff', '^unreviewed$'),
  new = forwarding('emend.new'),
  status = forwarding('emend.status'),
  undo = forwarding('emend.undo'),
  redo = forwarding('emend.redo'),
  changes = { run = changes.list },
  next = {
    run = function()
      changes.go(1)
    end,
  },
  previous = {
    run = function()
      changes.go(-1)
    end,
  },
  keep = reviewing(function(target)
    client.execute('emend.keep', { target })
  end),
  revert = reviewing(function(target)
    client.execute('emend.revert', { target })
  end),
  comment = reviewing(changes.comment),
  ['send-comments'] = forwarding('emend.sendComments'),
  ['next-edit'] = {
    run = function(rest)
      if rest == 'all' then
        client.execute('emend.nextEditEverywhere')
      else
        require('emend.predict.next_edit').go_or_apply()
      end
    end,
    takes = function(rest)
      return rest == 'all'
    end,
    suggest = function()
      return { 'all' }
    end,
  },
  predictions = { run = require('emend.predict').toggle },
  compress = forwarding('emend.compress'),
  export = forwarding('emend.export'),
  fork = forwarding('emend.fork'),
  agents = forwarding('emend.agents'),
  mcp = forwarding('emend.mcp'),
  memory = forwarding('emend.memory', '^user$'),
  rewind = {
    run = function(rest)
      review.enter_next(rest == '')
      client.execute('emend.rewind', { rest == '' and 'choose' or rest })
    end,
    takes = function(rest)
      return vim.list_contains({ '', 'conversation', 'files', 'both' }, (rest:gsub('^%d+%s*', '')))
    end,
  },
  conversations = { run = conversations.manage },
  resume = { run = conversations.resume, takes = is_one_word },
  restart = { run = client.restart },
  toggle = { run = chat.toggle },
  allow = vim.tbl_extend('force', forwarding('emend.approve'), {
    takes = function(rest)
      return vim.list_contains({ 'always', 'edits', 'saved', 'unsaved' }, rest)
    end,
    suggest = function()
      return { 'always', 'edits', 'saved', 'unsaved' }
    end,
  }),
  reject = {
    run = function(rest)
      client.execute('emend.reject', state.approvals[1] and { state.approvals[1].id, rest })
    end,
    takes = function()
      return state.approvals[1] ~= nil
    end,
  },
  mode = choosing('mode', function(status)
    return vim.tbl_map(function(mode)
      return mode.name
    end, status.modes)
  end),
  model = choosing('model', function(status)
    return status.models
  end, models.pick),
  setup = {
    run = function()
      models.set_up()
    end,
  },
  chat = {
    run = function(_, selected)
      chat.enter(selected)
    end,
  },
  review = {
    run = function()
      review.enter()
    end,
  },
  fix = {
    run = function(_, selected)
      local subject = selected or prompt.subject_at_cursor()
      if subject and diagnostics.on_lines(subject.buffer, subject.first, subject.last)[1] then
        prompt.send('Fix the cause of the problems on these lines.', subject)
      else
        text.tell('There is no diagnostic here', 'warning')
      end
    end,
  },
  arena = {
    run = function(rest, selected)
      prompt.send('/arena ' .. rest, selected or prompt.subject_at_cursor())
    end,
    takes = function()
      return true
    end,
    takes_lines = true,
  },
  prompt = {
    run = function(rest, selected)
      if rest == '' then
        chat.enter(selected)
      else
        prompt.send(rest, selected or prompt.subject_at_cursor())
      end
    end,
    takes = function()
      return true
    end,
    takes_lines = true,
  },
}
M.subcommands.approve = M.subcommands.allow

---@param invocation vim.api.keyset.create_user_command.command_args
function M.run(invocation)
  local words = vim.trim(invocation.args)
  local lines =
    { buffer = vim.api.nvim_get_current_buf(), first = invocation.line1 - 1, last = invocation.line2 - 1 }
  local selected = invocation.range > 0 and lines or nil
  local name, rest = words:match('^(%S*)%s*(.*)$')
  if name == '' and state.approvals[1] and not selected then
    name = 'review'
  end
  local subcommand = M.subcommands[(words == '/mode' or words == '/model') and name:sub(2) or name]
  local may_take = subcommand and subcommand.takes and (subcommand.takes_lines or not selected)
  if subcommand and (rest == '' or may_take and subcommand.takes(rest, selected)) then
    subcommand.run(rest, selected)
  else
    M.subcommands.prompt.run(words, selected)
  end
end

function M.open_chat()
  chat.enter()
end

---@param command lsp.Command
function M.edit(command)
  local given = command.arguments[1] --[[@as { uri: string, range: lsp.Range }]]
  local first, past = given.range.start, given.range['end']
  local last = past.character == 0 and math.max(first.line, past.line - 1) or past.line
  prompt.edit('', { buffer = vim.api.nvim_get_current_buf(), first = first.line, last = last })
end

---@param command lsp.Command
function M.comment(command)
  changes.comment((command.arguments or {})[1] or changes.target(''))
end

---@param command lsp.Command
function M.open_review(command)
  review.enter((command.arguments or {})[1] --[[@as integer?]])
end

return M
