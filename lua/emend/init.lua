-- Plugin managers look for the module to set up at the top of a repository. It lives in editors/neovim.
local repository = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h:h')
local folder = repository .. '/editors/neovim'
vim.opt.runtimepath:append(folder)
return dofile(folder .. '/lua/emend/init.lua')
