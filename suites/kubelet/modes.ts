import { mockKubeletCommand } from '../../fakes/kubelet/command.js';
import { defects, variations } from '../../fakes/kubelet/defects.js';
import type { Mode } from '../../harness/model/suite.js';
import { openSession, type Context } from './context.js';
import { http2Scenarios } from './http2.js';
import { refusalScenarios } from './refusals.js';
import { registrationScenarios } from './registration.js';
import { restartScenarios } from './restart.js';
import { retryScenarios } from './retries.js';
import type { SuiteSettings } from './suite.js';
import { fieldScenarios } from './volume-fields.js';
import { orderScenarios } from './volume-order.js';

const kubelet: Mode<SuiteSettings, Context> = {
  scenarios: [
    ...registrationScenarios,
    ...refusalScenarios,
    ...orderScenarios,
    ...fieldScenarios,
    ...retryScenarios,
    ...restartScenarios,
    ...http2Scenarios,
  ],
  mock: {
    defects,
    variations,
    defectTimeoutMs: 3000,
    settings: (choice) => ({ command: mockKubeletCommand(choice) }),
  },
  timeoutMs: 60_000,
  open: openSession,
};

export const modes = { kubelet };
