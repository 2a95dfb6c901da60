-- The window for a pending approval. Its keys answer only once the user has asked to go there, and
-- not if they pass through on the way to another window. After an answer the cursor stays for a moment,
-- so that keys which are meant for the next approval never reach a file.
local client = require('emend.client')
local hunk = require('emend.hunk')
local options = require('emend.options')
local page = require('emend.review.page')
local panel = require('emend.panel')
local state = require('emend.state').current
local text = require('emend.text')

local M = {}

local MAX_SHARE_OF_HEIGHT = 0.45
local NARROW_COLUMNS = 120
---How long the window waits for another approval, and how long that one then takes no key.
local PAUSE_MS = 700
local EDIT_HINT = 'Enter opens the place'
local HUNK_HINT = EDIT_HINT .. ', ]c and [c go to hunks'

local group = vim.api.nvim_create_augroup('emend.review', {})
local namespace = vim.api.nvim_create_namespace('emend.review')

---@type emend.Approval?
local shown
---@type integer[]
local starts = {}
---@type integer? The hunk that has just been answered. The window waits for the rest of its edit.
local answered_hunk
local is_armed = false
---Whether the user has just asked for a menu, which then takes the cursor.
local awaits_menu = false
---@type integer? The buffer whose lines are marked.
local marked

---@type string[] Keys for hunks that were typed before the rest of the edit had come.
local typed_ahead = {}
---@type integer? Set while the window waits for another approval. It tells one wait from the next.
local waiting_since
local deaf_until = 0

---@return integer
local function hunk_at_cursor()
  local line = vim.fn.line('.')
  return math.max(1, #vim.tbl_filter(function(start)
    return start <= line
  end, starts))
end

---@param key string
local function answer(key)
  local approval = shown
  if vim.uv.now() < deaf_until then
    -- The user has not noticed the new approval, and the rest of what they type must not answer it.
    deaf_until = vim.uv.now() + PAUSE_MS
    return text.tell('This is another approval. Read it, then press its key', 'warning')
  elseif is_armed and answered_hunk and approval and approval.hunks[1] and key:find('^[ynYN]$') then
    return table.insert(typed_ahead, key)
  elseif not (is_armed and approval and vim.list_contains(state.approvals, approval)) or answered_hunk then
    return
  end
  local keys = vim.iter(page.keys(approval)):fold({}, function(by_key, entry)
    by_key[entry.key] = entry
    return by_key
  end)
  local entry = keys[key] or keys[({ Y = 'y', N = 'n', R = 'r' })[key]]
  if not entry then
    return
  elseif entry.needs_reason then
    local index = entry.is_for_hunk and hunk_at_cursor() or nil
    vim.ui.input(
      { prompt = approval.isQuestion and 'Your answer: ' or 'Tell the model why: ' },
      function(reason)
        if reason then
          answered_hunk = index
          client.execute(
            'emend.reject',
            index and { approval.id, 'hunk', index, reason } or { approval.id, reason }
          )
        end
      end
    )
  elseif entry.is_for_hunk then
    answered_hunk = hunk_at_cursor()
    client.execute(entry.command, { approval.id, 'hunk', answered_hunk })
  else
    -- The model's next question comes as the rest of an edit does.
    answered_hunk = approval.isQuestion and state.step and 1 or nil
    awaits_menu = page.is_menu(approval) and entry.command == 'emend.approve'
    client.execute(entry.command, entry.arguments)
  end
end

---Scrolls so that the changed lines at the cursor are in view, as a key answers for them.
---@param window integer
local function reveal_change(window)
  vim.api.nvim_win_call(window, function()
    local changed = shown and shown.diff ~= '' and shown.detail == '' and vim.fn.search('^[-+]', 'cnW') or 0
    if changed == 0 then
      return
    end
    local last = changed
    while last < changed + 3 and vim.fn.getline(last + 1):find('^[-+]') do
      last = last + 1
    end
    local function fits(first)
      return vim.api.nvim_win_text_height(0, { start_row = first - 1, end_row = last - 1 }).all
        <= vim.fn.winheight(0)
    end
    local top = fits(1) and 1 or vim.fn.line('.')
    while top < changed and not fits(top) do
      top = top + 1
    end
    vim.fn.winrestview({ topline = top, skipcol = 0, lnum = math.max(top, vim.fn.line('.')) })
  end)
end

local review

local function close()
  if review:window() == vim.api.nvim_get_current_win() then
    vim.cmd('silent! wincmd p')
  end
  is_armed, waiting_since, deaf_until = false, nil, 0
  vim.iter(review:windows()):each(panel.close)
end

review = panel.new('review', '', function(buffer)
  local function map(key, action)
    vim.keymap.set('n', key, action, { buffer = buffer, nowait = true })
  end
  for _, key in ipairs(page.KEYS) do
    map(key, function()
      answer(key)
    end)
  end
  for key, step in pairs({ [']c'] = 1, ['[c'] = -1 }) do
    map(key, function()
      vim.fn.cursor(starts[hunk_at_cursor() + step] or vim.fn.line('.'), 1)
      reveal_change(0)
    end)
  end
  map('<CR>', function()
    if shown and shown.uri then
      panel.jump(shown.uri, (shown.hunks[hunk_at_cursor()] or shown).line or 0)
    end
  end)
  map('q', close)
end)

---@param approval? emend.Approval
local function mark_lines(approval)
  if marked and vim.api.nvim_buf_is_valid(marked) then
    vim.api.nvim_buf_clear_namespace(marked, namespace, 0, -1)
  end
  marked = approval and approval.uri and hunk.loaded_buffer(approval.uri)
  if approval and marked then
    for _, proposed in ipairs(hunk.of_proposal(approval.diff)) do
      hunk.draw(marked, namespace, proposed)
    end
  end
end

---@param has_keys boolean
local function draw_page(has_keys)
  if not shown then
    return
  end
  local rows
  rows, starts = page.render(shown, has_keys)
  review:draw(rows)
  -- Some builds of Neovim come without its parsers.
  pcall(shown.isMarkdown and vim.treesitter.start or vim.treesitter.stop, review:buffer(), 'markdown')
  local more = #state.approvals > 1 and (' (and %d more)'):format(#state.approvals - 1) or ''
  for _, window in ipairs(review:windows()) do
    local hint = starts[1] and HUNK_HINT or shown.uri and EDIT_HINT or ''
    -- The line of keys may have been scrolled out of view.
    local keys = has_keys
      and shown.diff ~= ''
      and (starts[1] and 'y n: this hunk, Y N: all. ' or 'y allows, n rejects. ')
    vim.wo[window][0].statusline = panel.status_line((keys or '') .. hint)
    vim.wo[window][0].winbar = ('%%#EmendWarning# %s%%<%s'):format(text.literal(shown.title), more)
  end
end

local function draw()
  draw_page(is_armed)
end

---@param approval emend.Approval
---@param may_open boolean
local function show(approval, may_open)
  shown = approval
  mark_lines(approval)
  local window = review:window()
  if not window and may_open then
    local above = vim.o.columns >= NARROW_COLUMNS and panel.file_window() or -1
    window = review:open({ split = 'below', win = above, height = 2 })
  end
  if window then
    -- The keys take the most room, so the window is measured with them.
    draw_page(true)
    local wanted = vim.api.nvim_win_text_height(window, {}).all + 1
    vim.api.nvim_win_set_height(window, math.min(wanted, math.floor(vim.o.lines * MAX_SHARE_OF_HEIGHT)))
    draw()
    local start = answered_hunk and starts[math.min(answered_hunk, #starts)]
    vim.api.nvim_win_set_cursor(window, { start or 1, 0 })
    reveal_change(window)
  end
  answered_hunk = nil
end

---Keeps the window, with nothing in it to answer, until another approval comes or the pause is over.
local function wait_for_next()
  local since = vim.uv.hrtime()
  waiting_since = since
  mark_lines(nil)
  review:draw({ panel.row('Answered', 'EmendMuted') })
  vim.defer_fn(function()
    if waiting_since == since then
      M.stop_waiting()
    end
  end, PAUSE_MS)
end

function M.stop_waiting()
  if waiting_since then
    close()
  end
end

---Follows the state. An approval appears under the cursor only if the user is answering approvals there.
function M.update()
  if vim.fn.getcmdwintype() ~= '' then
    vim.api.nvim_create_autocmd(
      'CmdwinLeave',
      { group = group, once = true, callback = vim.schedule_wrap(M.update) }
    )
    return
  end
  local oldest = state.approvals[1]
  if shown and vim.list_contains(state.approvals, shown) then
    return draw()
  elseif answered_hunk and oldest and oldest.isFollowUp then
    show(oldest, false)
    local key = table.remove(typed_ahead, 1)
    return key and answer(key)
  elseif answered_hunk and not oldest and state.step then
    return
  end
  local stays = is_armed and state.step ~= nil and not awaits_menu
  shown, answered_hunk, typed_ahead = nil, nil, {}
  if stays and oldest then
    waiting_since, deaf_until = nil, vim.uv.now() + PAUSE_MS
    return show(oldest, false)
  elseif stays then
    return waiting_since or wait_for_next()
  end
  close()
  mark_lines(oldest)
  if oldest then
    show(oldest, options.get().auto_review)
  end
  if oldest and awaits_menu and page.is_menu(oldest) and vim.fn.mode() == 'n' then
    M.enter()
  end
  awaits_menu = awaits_menu and not oldest
end

---@param is_wanted boolean Whether the menu that the server is about to send is to take the cursor.
function M.enter_next(is_wanted)
  awaits_menu = is_wanted
end

---@return boolean
function M.is_visible()
  return review:window() ~= nil
end

---A call's end shows that no more of its edit is coming.
function M.on_call_ended()
  answered_hunk = nil
  M.update()
end

---@param id? integer By default the oldest.
function M.enter(id)
  local approval = vim.iter(state.approvals):find(function(pending)
    return id == nil or pending.id == id
  end)
  if not approval then
    return text.tell('Nothing is waiting for approval')
  end
  show(approval, true)
  local window = review:window()
  if window then
    vim.api.nvim_set_current_win(window)
    is_armed, deaf_until = true, 0
    draw()
    vim.fn.cursor(approval.detail == '' and starts[1] or 1, 1)
    reveal_change(window)
  end
end

vim.api.nvim_create_autocmd('BufReadPost', {
  group = group,
  desc = 'A pending edit is drawn in a file that opens after it has come',
  callback = vim.schedule_wrap(function(event)
    if shown and shown.uri and hunk.loaded_buffer(shown.uri) == event.buf then
      mark_lines(shown)
    end
  end),
})

vim.api.nvim_create_autocmd('WinLeave', {
  group = group,
  callback = function()
    if is_armed then
      is_armed = false
      vim.schedule(draw)
    end
  end,
})

return M
