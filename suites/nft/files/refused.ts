// What nft refuses. The first three name the cause, and need no nft to find it.
import type { Refusal } from '../../../fakes/nft/dry-run.js';
import { REFUSED_KINDS } from '../analysis/findings.js';
import { nftManual } from '../sources.js';
import { unexplained } from '../refusals.js';
import type { Ruleset } from '../ruleset.js';
import { expectNone, noneOfKind, withOutcomes, type FileScenario, type FilesContext } from './context.js';

const OWNERS = {
  encoding: 'nft/file/plain-text',
  'wrong-family': 'nft/addresses/right-family',
  malformed: 'nft/addresses/well-formed',
};

const LOAD_OWNERS = { check: 'nft/load/passes-check', load: 'nft/load/kernel-accepts' };

/** The scenario that best names the cause of a refusal. */
export function refusalOwner({ analysis }: Ruleset, { at }: Refusal): string {
  const kind = REFUSED_KINDS.find((each) => analysis.findings.count(each) > 0);
  return kind ? OWNERS[kind] : LOAD_OWNERS[at];
}

function noneRefusedAt(stage: Refusal['at'], context: FilesContext): void {
  withOutcomes(context, (asked) => {
    const what = 'an error from nft';
    const refused = asked.flatMap(({ ruleset, outcome: { refusal } }) =>
      refusal ? { ruleset, refusal, errors: ruleset.locate(refusal.errors) } : [],
    );
    const here = refused.filter(({ refusal }) => refusal.at === stage);
    const own = here.flatMap(({ ruleset, errors }) => unexplained(errors, ruleset.analysis.findings));
    expectNone(own, what);
    // The rest is one failure with the scenario that names its cause, unless that one was left out.
    for (const { ruleset, refusal, errors } of stage === 'load' ? refused : here)
      expectNone(errors, what, refusalOwner(ruleset, refusal));
  });
}

export const refusedScenarios: FileScenario[] = [
  {
    id: OWNERS.encoding,
    level: 'must',
    title: 'The file has LF line ends, no byte-order mark, and no character that nft cannot read',
    source: nftManual('Lexical conventions'),
    about: 'Comments and quoted strings may hold any text.',
    catches: ['crlf-line-ends', 'byte-order-mark'],
    run: noneOfKind('encoding', 'something that nft cannot read'),
  },
  {
    id: OWNERS['wrong-family'],
    level: 'must',
    title: 'Every address is of the family that its place calls for',
    source: nftManual('Data types'),
    about:
      'Follows types through rules, sets, maps, concatenations, defines, includes and added elements, ' +
      'and reports every address, where nft stops at the first.',
    catches: ['mixed-families', 'wrong-family-in-define', 'wrong-family-in-added-element'],
    run: noneOfKind('wrong-family', 'the wrong address family'),
  },
  {
    id: OWNERS.malformed,
    level: 'must',
    title: 'Every address and prefix is well formed',
    source: nftManual('Data types'),
    catches: ['node-port-without-brackets'],
    run: noneOfKind('malformed', 'a malformed address'),
  },
  {
    id: LOAD_OWNERS.check,
    level: 'must',
    title: 'The ruleset passes nft --check',
    source: nftManual('Options'),
    about: 'Interfaces that the ruleset names get stand-ins. Host names are looked up in /etc/hosts alone.',
    catches: ['syntax-error', 'jump-to-missing-chain'],
    run: (context) => noneRefusedAt('check', context),
  },
  {
    id: LOAD_OWNERS.load,
    level: 'must',
    title: 'The kernel accepts the ruleset when it is really loaded',
    source: nftManual('NAT statements'),
    about: 'A check does not see a statement in the wrong hook, or a loop of jumps. A load does.',
    catches: ['dnat-in-postrouting', 'jump-loop'],
    run: (context) => noneRefusedAt('load', context),
  },
];
