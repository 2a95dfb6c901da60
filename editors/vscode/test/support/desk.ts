// The packaged extension in code-server, with a scratch home and the built binary.

import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';

import { test as base, expect, type Page } from '@playwright/test';

import { Model } from './model';

const EXTENSION = path.join(__dirname, '../..');
const BINARY = path.resolve(EXTENSION, '../..', process.env.CARGO_TARGET_DIR ?? 'target', 'debug/emend');

const QUIET = {
  'files.autoSave': 'off',
  'workbench.startupEditor': 'none',
  'workbench.colorTheme': 'Default Dark Modern',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'chat.disableAIFeatures': true,
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'typescript.disableAutomaticTypeAcquisition': true,
  'json.schemaDownload.enable': false,
  'npm.fetchOnlinePackageInfo': false,
  'telemetry.telemetryLevel': 'off',
  'security.workspace.trust.startupPrompt': 'never',
};

export class Desk {
  readonly model = new Model();
  readonly home = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), 'emend-')));
  readonly root = path.join(this.home, 'project');
  private server?: ChildProcess;

  constructor(readonly page: Page) {}

  write(name: string, text: string) {
    fs.mkdirSync(path.dirname(path.join(this.root, name)), { recursive: true });
    fs.writeFileSync(path.join(this.root, name), text);
  }

  read(name: string) {
    return fs.readFileSync(path.join(this.root, name), 'utf8');
  }

  has(name: string) {
    return fs.existsSync(path.join(this.root, name));
  }

  /** Where `cargo install` puts it, which is not on the tests' PATH. */
  install() {
    fs.mkdirSync(path.join(this.home, '.cargo/bin'), { recursive: true });
    fs.symlinkSync(BINARY, path.join(this.home, '.cargo/bin/emend'));
  }

  async launch({ settings = {}, asksForTrust = false, opens = `folder=${this.root}` } = {}) {
    const emend = { 'emend.model': 'scripted', 'emend.baseUrl': await this.model.start(), ...settings };
    this.write('../data/User/settings.json', JSON.stringify(QUIET));
    this.write('../data/Machine/settings.json', JSON.stringify(emend));
    this.write('../code-server.yaml', 'auth: none');
    const folders = (process.env.PATH ?? '').split(':').filter((folder) => !fs.existsSync(`${folder}/emend`));
    const env = { PATH: folders.join(':'), HOME: this.home, LANG: 'C.UTF-8', EXTENSIONS_GALLERY: '{}' };
    const flags = [
      '--config',
      'code-server.yaml',
      '--user-data-dir',
      `${this.home}/data`,
      '--disable-telemetry',
    ];
    flags.push('--extensions-dir', process.env.INSTALLED_EXTENSIONS ?? '');
    flags.push('--bind-addr', '127.0.0.1:0', '--disable-update-check', '--disable-getting-started-override');
    flags.push(...(asksForTrust ? [] : ['--disable-workspace-trust']));
    const server = spawn('code-server', flags, {
      cwd: this.home,
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    this.server = server;
    const address = await new Promise((resolve, reject) => {
      server.on('exit', () => reject(new Error('code-server ended')));
      createInterface(server.stdout).on('line', (line) => {
        const found = /listening on (http:\S+)/.exec(line);
        return found && resolve(found[1]);
      });
    });
    await this.page.route(
      (url) => url.hostname !== '127.0.0.1',
      (route) => route.abort(),
    );
    await this.page.goto(`${address}?${opens}`);
  }

  /** With `file` open, and the server ready. */
  async start(file: string, text: string, settings = {}) {
    this.write(file, text);
    this.install();
    await this.launch({ settings });
    await expect(this.status).toContainText('scripted');
    await this.open(file);
  }

  async stop() {
    this.model.stop();
    await this.page.close();
    if (this.server?.pid && this.server.exitCode === null) {
      process.kill(-this.server.pid, 'SIGKILL');
      await once(this.server, 'exit');
    }
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }

  /** The process id of this desk's own emend. */
  serverId() {
    return execFileSync('pgrep', ['-f', `^${this.home}/.cargo/bin/emend lsp`], { encoding: 'utf8' }).trim();
  }

  get status() {
    return this.page.locator('[id="emend.emend.status"]');
  }

  get chat() {
    return this.page.frameLocator('iframe.webview').frameLocator('#active-frame');
  }

  get editor() {
    return this.page.locator('.editor-instance .view-lines').last();
  }

  toast(text: string) {
    return this.page.locator('.notification-toast', { hasText: text });
  }

  async open(file: string) {
    await this.page.locator('.explorer-folders-view .monaco-list-row', { hasText: file }).dblclick();
    await expect(this.page.locator('.tab.active')).toContainText(file);
    await expect(this.page.locator('.editor-instance .monaco-editor.focused')).toBeVisible();
  }

  async pick(label: string) {
    await this.page.locator('.quick-input-list .monaco-list-row', { hasText: label }).first().click();
  }

  async command(title: string) {
    await this.page.keyboard.press('F1');
    await this.page.locator('.quick-input-box input').fill(`>${title}`);
    await this.pick(title);
  }

  /** Fills in the input box that has this title. */
  async enter(title: string, text: string) {
    await expect(this.page.locator('.quick-input-title')).toContainText(title);
    await this.page.locator('.quick-input-box input').fill(text);
    await this.page.keyboard.press('Enter');
  }

  async prompt(text: string) {
    await this.command('emend: Prompt');
    await this.enter('Ask emend', text);
  }

  async answer(title: string, label: string) {
    await this.chat
      .locator('.approval', { hasText: title })
      .getByRole('button', { name: label, exact: true })
      .click();
  }

  async seeInChat(text: string) {
    await expect(this.chat.locator('main')).toContainText(text);
  }
}

export const test = base.extend<{ desk: Desk }>({
  desk: async ({ page }, use, { outputDir }) => {
    const desk = new Desk(page);
    await use(desk);
    await page.screenshot({ path: path.join(outputDir, 'end.png') }).finally(() => desk.stop());
  },
});
