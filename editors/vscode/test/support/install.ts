// Installs the packaged extension once, in a folder that the tests share, as that takes seconds.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';

export default function install() {
  const home = fs.mkdtempSync(path.join(tmpdir(), 'emend-'));
  process.env.INSTALLED_EXTENSIONS = path.join(home, 'extensions');
  const flags = ['--extensions-dir', process.env.INSTALLED_EXTENSIONS, '--disable-telemetry'];
  execFileSync('code-server', [...flags, '--install-extension', path.join(__dirname, '../../emend.vsix')], {
    env: { PATH: process.env.PATH, HOME: home, EXTENSIONS_GALLERY: '{}' },
  });
  return () => fs.rmSync(home, { recursive: true, force: true });
}
