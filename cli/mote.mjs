#!/usr/bin/env node
// The package's `mote` command: the WebAssembly build of the native one, and `trim`.
import { host } from '../firmware/host/host.mjs';

const args = process.argv.slice(2);
if (args[0] === 'trim') {
  const { trim } = await import('../web/trim/command.mjs');
  process.exitCode = await trim(args.slice(1));
} else {
  const { default: runCommand } = await import(new URL('../dist/cli.mjs', import.meta.url).href);
  const passEnvironment = (/** @type {{ ENV: object }} */ { ENV }) => Object.assign(ENV, process.env);
  await runCommand({ arguments: args, host, preRun: [passEnvironment] });
}
