-- Completing `:Emend`'s subcommands, their arguments, and `@paths` in a prompt.
local subcommands = require('emend.commands').subcommands

local M = {}

---@param word string
---@return string[]
local function mentions(word)
  return vim.tbl_map(function(path)
    return path:find('%s') and ('@"%s"'):format(path) or '@' .. path
  end, vim.fn.getcompletion(word:sub(2), 'file'))
end

---@param word string The part of a word that is before the cursor.
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(word, line)
  if vim.startswith(word, '@') then
    return mentions(word)
  end
  local earlier = vim.trim(line:sub(1, #line - #word):match('Eme?n?d?%s(.*)$') or '')
  local suggest = subcommands[earlier] and subcommands[earlier].suggest
  local candidates = earlier == '' and vim.fn.sort(vim.tbl_keys(subcommands)) or suggest and suggest() or {}
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, word)
  end, candidates)
end

return M
