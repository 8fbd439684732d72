// usage: finish.mjs LINKED.wasm FINISHED.wasm
// Shrinks a linked runtime with binaryen.
import { readFileSync, writeFileSync } from 'node:fs';
import binaryen from 'binaryen';

const [linked, finished] = process.argv.slice(2);
const module = binaryen.readBinary(readFileSync(linked));
binaryen.setOptimizeLevel(2);
binaryen.setShrinkLevel(1);
// V8 optimises a function only for its next call, so microkernels must stay functions of their own.
binaryen.setOneCallerInlineMaxSize(0);
module.optimize();
module.runPasses(['strip-producers', 'strip-target-features']);
writeFileSync(finished, module.emitBinary());
