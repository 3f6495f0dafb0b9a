import { binaryMode } from './binary-mode.js';
import { checkMode } from './check/mode.js';

export const modes = { binary: binaryMode, check: checkMode };
