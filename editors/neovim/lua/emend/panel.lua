-- The plugin's windows: scratch buffers that open without taking the cursor, and never block `:q`.
local M = {}

---@class emend.Row
---@field text string
---@field marks? { [1]: integer, [2]: integer, [3]: string }[] First byte, end byte and highlight group.
---@field background? string

local PLAIN_WINDOW = {
  number = false,
  relativenumber = false,
  signcolumn = 'no',
  foldcolumn = '0',
  statuscolumn = ' ',
  colorcolumn = '',
  foldenable = false,
  spell = false,
  list = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  conceallevel = 0,
  scrolloff = 0,
  wrap = true,
  linebreak = true,
  breakindent = true,
  smoothscroll = true,
  winfixbuf = true,
  fillchars = 'eob: ',
}

local namespace = vim.api.nvim_create_namespace('emend.panel')
---@type table<integer, emend.Row[]>
local drawn = {}

---@param window integer
---@return boolean
local function is_panel(window)
  return vim.b[vim.api.nvim_win_get_buf(window)].emend_panel == true
end

---@return integer[]
local function splits()
  return vim.tbl_filter(function(window)
    return vim.api.nvim_win_get_config(window).relative == ''
  end, vim.api.nvim_tabpage_list_wins(0))
end

---@return integer? # The current window if it holds a file, or else the last or first one that does.
function M.file_window()
  local windows = vim.list_extend({ vim.fn.win_getid(), vim.fn.win_getid(vim.fn.winnr('#')) }, splits())
  return vim.iter(windows):find(function(window)
    return window ~= 0 and vim.bo[vim.api.nvim_win_get_buf(window)].buftype == ''
  end)
end

---@param uri string
---@param line integer From 0.
function M.jump(uri, line)
  local window, buffer = M.file_window(), vim.uri_to_bufnr(uri)
  if window then
    vim.api.nvim_set_current_win(window)
  else
    vim.cmd('topleft new')
  end
  vim.cmd("normal! m'")
  vim.cmd('silent hide buffer ' .. buffer)
  vim.bo.buflisted = true
  vim.fn.cursor(line + 1, 1)
end

---@param hint string
---@return string
function M.status_line(hint)
  return (' %s%%<%%=%%P '):format(hint)
end

---A buffer that is made when it is first needed, and again if the user has deleted it.
---@class emend.Panel
---@field name string
---@field hint string For its status line.
---@field prepare fun(buffer: integer)
---@field private made? integer
local Panel = {}
Panel.__index = Panel

---@param name string
---@param hint string
---@param prepare fun(buffer: integer)
---@return emend.Panel
function M.new(name, hint, prepare)
  return setmetatable({ name = name, hint = hint, prepare = prepare }, Panel)
end

---@return integer
function Panel:buffer()
  if not (self.made and vim.api.nvim_buf_is_loaded(self.made)) then
    if self.made and vim.api.nvim_buf_is_valid(self.made) then
      vim.api.nvim_buf_delete(self.made, { force = true })
    end
    self.made = vim.api.nvim_create_buf(false, true)
    -- The user may have a buffer of this name.
    pcall(vim.api.nvim_buf_set_name, self.made, 'emend://' .. self.name)
    vim.b[self.made].emend_panel = true
    self.prepare(self.made)
    vim.bo[self.made].filetype = 'emend-' .. self.name
  end
  return self.made
end

---@return integer[] # In every tab page.
function Panel:windows()
  return self.made and vim.fn.win_findbuf(self.made) or {}
end

---@return integer? # In this tab page.
function Panel:window()
  local window = self.made and vim.fn.bufwinid(self.made) or -1
  return window ~= -1 and window or nil
end

---@param place vim.api.keyset.win_config
---@return integer? # Nothing where no window can be opened: with no room, or from the command-line window.
function Panel:open(place)
  local is_open, window = pcall(vim.api.nvim_open_win, self:buffer(), false, place)
  if not is_open then
    return nil
  end
  for name, value in pairs(PLAIN_WINDOW) do
    vim.wo[window][0][name] = value
  end
  vim.wo[window][0].statusline = M.status_line(self.hint)
  vim.wo[window].winfixwidth, vim.wo[window].winfixheight = place.width ~= nil, place.height ~= nil
  return window
end

---@param window? integer
function M.close(window)
  if window and vim.deep_equal(splits(), { window }) and #vim.api.nvim_list_tabpages() == 1 then
    vim.cmd('silent! topleft new')
  end
  -- No window can be closed from the command-line window.
  pcall(vim.api.nvim_win_close, window or -1, true)
end

---@param row emend.Row
---@param other? emend.Row
---@return boolean
local function is_same(row, other)
  return row == other or vim.deep_equal(row, other)
end

---Changes only the rows that differ, so that a long chat costs little and a selection in it stays.
---@param rows emend.Row[]
function Panel:draw(rows)
  local buffer = self:buffer()
  local before, kept = drawn[buffer] or {}, 0
  while kept < #rows and is_same(rows[kept + 1], before[kept + 1]) do
    kept = kept + 1
  end
  local changed = vim.list_slice(rows, kept + 1)
  local lines = vim.tbl_map(function(row)
    return row.text
  end, changed)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, kept, -1)
  vim.bo[buffer].undolevels, vim.bo[buffer].modifiable = -1, true
  vim.api.nvim_buf_set_lines(buffer, kept, -1, false, lines)
  vim.bo[buffer].modifiable = false
  for offset, row in ipairs(changed) do
    local line = kept + offset - 1
    for _, mark in ipairs(row.marks or {}) do
      vim.api.nvim_buf_set_extmark(
        buffer,
        namespace,
        line,
        mark[1],
        { end_col = mark[2], hl_group = mark[3] }
      )
    end
    if row.background then
      vim.api.nvim_buf_set_extmark(buffer, namespace, line, 0, { line_hl_group = row.background })
    end
  end
  drawn[buffer] = rows
end

---@param text string
---@param group? string
---@return emend.Row
function M.row(text, group)
  return { text = text, marks = group and { { 0, #text, group } } }
end

---@param line string Of a diff.
---@param indent? string
---@return emend.Row
function M.diff_row(line, indent)
  local groups = { ['+'] = 'EmendAdded', ['-'] = 'EmendRemoved', ['@'] = 'EmendMuted', ['\\'] = 'EmendMuted' }
  return M.row((indent or '') .. line, groups[line:sub(1, 1)])
end

vim.api.nvim_create_autocmd('QuitPre', {
  group = vim.api.nvim_create_augroup('emend.panel', {}),
  desc = 'Quitting the last file quits Neovim',
  callback = function()
    local current, windows = vim.api.nvim_get_current_win(), splits()
    local others = vim.tbl_filter(function(window)
      return window ~= current
    end, windows)
    if #others < #windows and vim.iter(others):all(is_panel) then
      vim.iter(others):each(M.close)
    end
  end,
})

return M
