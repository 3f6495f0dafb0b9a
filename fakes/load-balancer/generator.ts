// The mock generator: reads a cluster on standard input, and prints its ruleset.
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { behaviourFlags, behaviourOf } from '../behaviour.js';
import type { Cluster } from './cluster.js';
import { QUIRKS } from './defects.js';
import { rulesetFor } from './rules.js';

const { defect = [], variation = [] } = parseArgs({ options: behaviourFlags }).values;
const has = behaviourOf(QUIRKS, [...defect, ...variation]);
process.stdout.write(rulesetFor(JSON.parse(readFileSync(0, 'utf8')) as Cluster, has));
