// A program that has Node print the syntax error of the module on its standard input. The executable has no --check.
import { readFileSync } from 'node:fs';

// An import that cannot be found keeps a sound module from running.
const text = `import 'node:absent';${readFileSync(0, 'utf8').replace(/^#!.*/, '')}`;
await import(`data:text/javascript;base64,${Buffer.from(text).toString('base64')}`);
