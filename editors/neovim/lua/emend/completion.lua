-- Completing `:Emend`'s subcommands, their arguments, and `/commands` and `@paths` in a prompt.
local client = require('emend.client')
local subcommands = require('emend.commands').subcommands

local M = {}

local WAIT_MS = 1000

---@param word string
---@return string[]
local function from_server(word)
  local found
  client.request('emend/complete', { text = word }, function(answer)
    found = answer.items
  end)
  vim.wait(WAIT_MS, function()
    return found ~= nil
  end, 5)
  return vim.tbl_map(function(item)
    return item.text
  end, found or {})
end

---@param word string The part of a word that is before the cursor.
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(word, line)
  if vim.startswith(word, '@') then
    return from_server(word)
  end
  local earlier = vim.trim(line:sub(1, #line - #word):match('Eme?n?d?%s(.*)$') or '')
  if vim.startswith(word, '/') and (earlier == '' or earlier == 'prompt') then
    return from_server(word)
  end
  local suggest = subcommands[earlier] and subcommands[earlier].suggest
  local candidates = earlier == '' and vim.fn.sort(vim.tbl_keys(subcommands)) or suggest and suggest() or {}
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, word)
  end, candidates)
end

return M
