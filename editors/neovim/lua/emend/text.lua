-- Wording and fitting, for every place that shows text.
local M = {}

---@param text string
---@return string[]
function M.lines(text)
  return text == '' and {} or vim.split((text:gsub('\n+$', '')), '\n', { plain = true })
end

---@param text string
---@param width integer
---@return string # One line, of at most `width` cells.
function M.fit(text, width)
  local line = vim.fn.strcharpart((text:gsub('%s+', ' ')), 0, width + 1, 1)
  if vim.fn.strdisplaywidth(line) <= width then
    return line
  end
  while line ~= '' and vim.fn.strdisplaywidth(line) >= width do
    line = vim.fn.strcharpart(line, 0, vim.fn.strchars(line, 1) - 1, 1)
  end
  return line .. '…'
end

---@param text string
---@return string # For 'winbar', which would evaluate `%{…}`.
function M.literal(text)
  return (text:gsub('%%', '%%%%'))
end

---@param status emend.Status
---@return string
function M.describe_status(status)
  return ('%s · %s'):format(status.model == '' and 'no model' or status.model, status.mode)
end

---@param usage? { brief: string }
---@return string # The tokens and the cost, to follow other words. It is empty until something was counted.
function M.describe_spending(usage)
  return usage and usage.brief ~= '' and ' · ' .. usage.brief or ''
end

---Never raises "Press ENTER", which would take a key.
---@param message string
---@param level? string `info`, `warning` or `error`
function M.tell(message, level)
  -- In any other mode, the message line is in use.
  if vim.fn.mode() ~= 'n' then
    local again = vim.schedule_wrap(function()
      M.tell(message, level)
    end)
    vim.api.nvim_create_autocmd('ModeChanged', { pattern = '*:n*', once = true, callback = again })
    return
  end
  local group = ({ warning = 'WarningMsg', error = 'ErrorMsg' })[level]
  vim.cmd.redraw()
  vim.api.nvim_echo(
    { { M.fit('emend: ' .. message, math.max(vim.v.echospace, math.floor(vim.o.columns / 2))), group } },
    true,
    {}
  )
end

---@param old string
---@param new string
---@param ignores_blanks? boolean
---@return integer[][] # For each hunk, its first line and its count of lines in `old`, and then in `new`.
function M.differences(old, new, ignores_blanks)
  -- Neovim 0.12 has moved the function.
  ---@diagnostic disable-next-line: deprecated
  local diff = vim.text.diff or vim.diff
  return diff(old, new, { result_type = 'indices', ignore_whitespace = ignores_blanks }) --[[@as integer[][] ]]
end

return M
