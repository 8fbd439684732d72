// A fresh project, outside the checkout, that has installed the packed file.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { ROOT } from '../support/models.mjs';

export function emptyProject() {
  const folder = mkdtempSync(join(tmpdir(), 'mote project '));
  after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'package.json'), '{ "type": "module", "private": true }');
  const run = (program, ...args) => execFileSync(program, args, { cwd: folder, encoding: 'utf8', stdio: 'pipe' });
  return { folder, run };
}

export function packedProject() {
  const project = emptyProject();
  const { folder, run } = project;
  // The checkout is built already.
  const [{ filename }] = JSON.parse(run('npm', 'pack', ROOT, '--json', '--ignore-scripts'));
  run('npm', 'install', '--offline', '--no-audit', '--no-fund', `./${filename}`);
  cpSync(join(import.meta.dirname, 'apps'), folder, { recursive: true });
  return project;
}
