// The mock endpoint: main.js --port N --cert FILE --key FILE [--defect NAME] [--variation NAME]
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { behaviourFlags, behaviourOf } from '../behaviour.js';
import { endpointDefects, endpointVariations } from './defects.js';
import { startTlsEndpoint } from './endpoint.js';

const { values } = parseArgs({
  options: { ...behaviourFlags, port: { type: 'string' }, cert: { type: 'string' }, key: { type: 'string' } },
});
const { port = '0', cert = 'server.crt', key = 'server.key', defect = [], variation = [] } = values;

await startTlsEndpoint({
  port: Number(port),
  keyPair: { cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') },
  does: behaviourOf({ ...endpointDefects, ...endpointVariations }, [...defect, ...variation]),
});
