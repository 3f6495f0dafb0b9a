import { withoutNamespaces } from '../../support/cli.js';
import { testOwnMock } from '../../support/selftest.js';

testOwnMock('registrar', { skip: withoutNamespaces });
