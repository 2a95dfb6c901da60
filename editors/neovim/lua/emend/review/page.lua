-- An approval as rows, and the keys that answer it.
local panel = require('emend.panel')
local text = require('emend.text')

local M = {}

---@class emend.Key
---@field key string
---@field label string
---@field command? string
---@field arguments? any[]
---@field is_for_hunk? boolean
---@field needs_reason? boolean

---Keys by a choice's command and the word after its id.
local CHOICE_KEYS = {
  ['emend.approve'] = 'y',
  ['emend.reject'] = 'n',
  ['emend.approve always'] = 'A',
  ['emend.approve edits'] = 'E',
  ['emend.approve saved'] = 'S',
  ['emend.approve unsaved'] = 'U',
}

local FROM_ELSEWHERE = {
  { key = ':Emend', label = 'answers it here' },
  { key = ':Emend allow', label = '' },
  { key = ':Emend reject', label = '' },
}

M.KEYS = { 'y', 'n', 'Y', 'N', 'A', 'E', 'S', 'U', 'r', 'R', '1', '2', '3', '4', '5', '6', '7', '8', '9' }

---@param approval emend.Approval
---@return boolean # Whether emend itself asks the user to pick something.
function M.is_menu(approval)
  return not approval.isQuestion and approval.choices[1].arguments[2] == 'pick'
end

---@param approval emend.Approval
---@return emend.Key[]
function M.keys(approval)
  local keys, has_hunks = {}, approval.hunks[1] ~= nil
  if has_hunks then
    keys = {
      { key = 'y', label = 'Allow hunk', command = 'emend.approve', is_for_hunk = true },
      { key = 'n', label = 'Reject hunk', command = 'emend.reject', is_for_hunk = true },
    }
  end
  for _, choice in ipairs(approval.choices) do
    local key = CHOICE_KEYS[table.concat({ choice.command, choice.arguments[2] }, ' ')]
    local label = choice.label
    key = choice.arguments[2] == 'pick' and tostring(choice.arguments[3]) or key
    if has_hunks and (key == 'y' or key == 'n') then
      key, label = key:upper(), label .. ' all'
    end
    -- A choice that is newer than this plugin is still among the code actions.
    keys[#keys + 1] = key
      and { key = key, label = label, command = choice.command, arguments = choice.arguments }
  end
  if M.is_menu(approval) then
    return keys
  end
  if has_hunks then
    return vim.list_extend(keys, {
      { key = 'r', label = 'Reject all, saying why', needs_reason = true },
      { key = 'R', label = 'Reject hunk, saying why', needs_reason = true, is_for_hunk = true },
    })
  end
  local label = approval.isQuestion and 'Your own words' or 'Reject with a reason'
  return vim.list_extend(keys, { { key = 'r', label = label, needs_reason = true } })
end

---@param entries emend.Key[]
---@return emend.Row
local function legend(entries)
  local row = { text = '', marks = {} }
  for _, entry in ipairs(entries) do
    table.insert(row.marks, { #row.text, #row.text + #entry.key, 'EmendKey' })
    -- Spaces that do not break keep a key with its label.
    row.text = row.text .. entry.key .. (' ' .. entry.label):gsub(' ', vim.fn.nr2char(0xa0)) .. '  '
  end
  return row
end

---@param approval emend.Approval
---@param has_keys boolean Keys are not offered where they would not work.
---@return emend.Row[] rows
---@return integer[] starts The row on which each hunk starts.
function M.render(approval, has_keys)
  local keys = vim.list_extend(M.keys(approval), { { key = 'q', label = 'Later' } })
  if M.is_menu(approval) then
    return vim.tbl_map(function(key)
      return legend({ key })
    end, has_keys and keys or { FROM_ELSEWHERE[1], unpack(M.keys(approval)) }),
      {}
  end
  local from_elsewhere = approval.isQuestion and { FROM_ELSEWHERE[1] } or FROM_ELSEWHERE
  local rows, starts = { legend(has_keys and keys or from_elsewhere) }, {}
  local function add_diff(diff)
    for _, line in ipairs(text.lines(diff)) do
      table.insert(rows, panel.diff_row(line))
    end
  end
  if approval.footnote ~= '' then
    table.insert(rows, panel.row((approval.footnote:gsub('\n', ' ')), 'EmendMuted'))
  end
  table.insert(rows, panel.row(''))
  -- The window's bar may have no room for a title that is all there is to read.
  local is_bare = approval.detail == '' and approval.diff == ''
  for _, line in ipairs(text.lines(is_bare and approval.title or approval.detail)) do
    table.insert(rows, panel.row(line, vim.startswith(line, '! ') and 'EmendWarning' or nil))
  end
  if not approval.hunks[1] then
    add_diff(approval.diff)
  end
  for _, hunk in ipairs(approval.hunks) do
    table.insert(rows, panel.row(('%s at line %d'):format(hunk.title, hunk.line + 1), 'EmendBusy'))
    table.insert(starts, #rows)
    add_diff(hunk.diff:gsub('^@@[^\n]*\n', ''))
  end
  return rows, starts
end

return M
