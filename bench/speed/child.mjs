// usage: node --expose-gc child.mjs TRIAL_AS_JSON
import { readFileSync } from 'node:fs';
import { runTrial } from './trial.js';

const figures = await runTrial(JSON.parse(process.argv[2]), {
  read: async (file) => readFileSync(file),
  memory() {
    globalThis.gc?.();
    return process.memoryUsage.rss();
  },
});
// The peer's threads would keep the process alive.
process.stdout.write(JSON.stringify(figures), () => process.exit(0));
