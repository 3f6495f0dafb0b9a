// The process in which scenarios run, inside the sandbox if there is one. It has a session of its own, so
// it outlives a killed command for just long enough to clean up.
import { serve } from './serve.js';

serve();
