import { controllerMode } from './balancer/controller-mode.js';
import { generatorMode } from './balancer/generator-mode.js';
import { filesMode } from './files/mode.js';

export const modes = { files: filesMode, generator: generatorMode, controller: controllerMode };
