-- What only Neovim can give a prompt: pictures, the quickfix list and a terminal's output.
local text = require('emend.text')

local M = {}

local MAX_QUICKFIX_ITEMS = 200
local MAX_TERMINAL_LINES = 200
local PICTURE_ENDINGS = { png = true, jpg = true, jpeg = true, gif = true, webp = true }
local CLIPBOARD_READERS = {
  { 'wl-paste', '--type', 'image/png' },
  { 'xclip', '-selection', 'clipboard', '-target', 'image/png', '-out' },
  { 'pngpaste', '-' },
}

---@return { text: string, uri: string? }[]
local function quickfix()
  local items = vim.fn.getqflist()
  if #items > MAX_QUICKFIX_ITEMS then
    text.tell(('@quickfix has the first %d of %d entries'):format(MAX_QUICKFIX_ITEMS, #items), 'warning')
  end
  return vim.tbl_map(function(item)
    local name = item.bufnr > 0 and vim.api.nvim_buf_get_name(item.bufnr) or ''
    if name == '' then
      return { text = item.text }
    end
    local place = ('%s:%d'):format(vim.fn.fnamemodify(name, ':.'), item.lnum)
    return { text = ('%s: %s'):format(place, item.text), uri = vim.uri_from_fname(name) }
  end, vim.list_slice(items, 1, MAX_QUICKFIX_ITEMS))
end

---@return { text: string }[] # The end of the terminal that was used last.
local function terminal()
  local last
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    if vim.bo[buffer.bufnr].buftype == 'terminal' and (not last or buffer.lastused >= last.lastused) then
      last = buffer
    end
  end
  local all = last and vim.api.nvim_buf_get_lines(last.bufnr, 0, -1, false) or {}
  local lines = text.lines(vim.trim(table.concat(all, '\n')))
  if not lines[1] then
    return {}
  end
  if #lines > MAX_TERMINAL_LINES then
    text.tell(('@terminal has the last %d of %d lines'):format(MAX_TERMINAL_LINES, #lines), 'warning')
  end
  return { { text = table.concat(lines, '\n', math.max(1, #lines - MAX_TERMINAL_LINES + 1)) } }
end

---@param words string
---@return table<string, table[]>? # What the mentions in the words stand for.
function M.offered(words)
  local offered = {}
  for name, list in pairs({ quickfix = quickfix, terminal = terminal }) do
    local items = words:find('@' .. name, 1, true) and list() or {}
    offered[name] = items[1] and items or nil
  end
  return next(offered) and offered or nil
end

---A terminal types a dropped file's full path, in quotes or with its spaces escaped.
---@param words string
---@return string[]? # The pictures' URIs.
function M.pictures(words)
  local paths, pictures = {}, {}
  for _, pattern in ipairs({ "'(/[^'\n]+)'", '[^@]"(/[^"\n]+)"', '%s(/%S+)' }) do
    for path in (' ' .. words):gsub('\\ ', '\0'):gsub('file://', ''):gmatch(pattern) do
      table.insert(paths, (path:gsub('%z', ' ')))
    end
  end
  for _, path in ipairs(paths) do
    if PICTURE_ENDINGS[path:lower():match('%.(%w+)$')] and vim.fn.filereadable(path) == 1 then
      table.insert(pictures, vim.uri_from_fname(path))
    end
  end
  return pictures[1] and pictures or nil
end

---@return string? # The path of a file with the clipboard's picture. Without one, the user has been told why.
function M.save_clipboard_picture()
  local readers = vim.tbl_filter(function(command)
    return vim.fn.executable(command[1]) == 1
  end, CLIPBOARD_READERS)
  for _, command in ipairs(readers) do
    local picture = vim.system(command):wait(3000).stdout or ''
    local path = vim.fn.tempname() .. '.png'
    local file = vim.startswith(picture, '\137PNG') and io.open(path, 'wb')
    if file then
      file:write(picture)
      file:close()
      return path
    end
  end
  -- Nothing is told in Insert mode.
  vim.cmd.stopinsert()
  text.tell(readers[1] and 'The clipboard has no picture' or 'Install wl-paste, xclip or pngpaste', 'warning')
end

return M
