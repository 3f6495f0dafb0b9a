import { findProgram } from '../../../dist/harness/process/run-command.js';
import { withoutNamespaces } from '../../support/cli.js';

/** For a test's `skip` option. */
export const withoutNft =
  withoutNamespaces ||
  (!(findProgram('nft') && findProgram('ip')) && 'needs nft and ip: install nftables and iproute2');
