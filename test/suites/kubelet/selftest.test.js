import { withoutNamespaces } from '../../support/cli.js';
import { testOwnMock } from '../../support/selftest.js';

testOwnMock('kubelet', { skip: withoutNamespaces, jobs: 3 });
