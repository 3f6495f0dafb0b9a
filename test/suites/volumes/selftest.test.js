import { withoutLoopDevices } from '../../support/loop-devices.js';
import { testOwnMock } from '../../support/selftest.js';

testOwnMock('volumes', { skip: withoutLoopDevices });
