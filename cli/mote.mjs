#!/usr/bin/env node
// The package's `mote` command: the WebAssembly build of the native one.
import { host } from './host/host.mjs';

const { default: runCommand } = await import(new URL('../dist/cli.mjs', import.meta.url).href);
await runCommand({ arguments: process.argv.slice(2), host, preRun: [(/** @type {{ ENV: object }} */ { ENV }) => Object.assign(ENV, process.env)] });
