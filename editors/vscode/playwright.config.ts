import { defineConfig } from '@playwright/test';

// Only a failing test waits this long.
export default defineConfig({
  testDir: 'test',
  globalSetup: './test/support/install.ts',
  fullyParallel: true,
  workers: 2,
  timeout: 180_000,
  expect: { timeout: 45_000 },
  forbidOnly: true,
  reporter: 'list',
  use: {
    actionTimeout: 45_000,
    viewport: { width: 1280, height: 800 },
    colorScheme: 'dark',
    screenshot: 'only-on-failure',
    launchOptions: {
      executablePath: process.env.CHROMIUM,
      args: ['--disable-background-networking', '--disable-component-update', '--disable-sync'],
    },
  },
});
