import { binaryMode } from './binary-mode.js';

export const modes = { binary: binaryMode };
