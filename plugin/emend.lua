-- Plugin managers look for a Neovim plugin at the top of a repository. It lives in editors/neovim.
local repository = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
local folder = repository .. '/editors/neovim'
vim.opt.runtimepath:append(folder)
dofile(folder .. '/plugin/emend.lua')
