import { fieldOf, type ApiObject } from './objects.js';
import { badRequest } from './status.js';

export type Selector = (object: ApiObject) => boolean;

const COMPARISON = /^([\w./-]+)\s*(==|=|!=)\s*(\S*)$/;
const MEMBERSHIP = /^([\w./-]+)\s+(in|notin)\s*\(([^()]*)\)$/;
const PRESENCE = /^(!?)\s*([\w./-]+)$/;

/** Splits at the commas outside brackets. */
function termsOf(selector: string | null): string[] {
  return (selector ?? '')
    .split(/,(?![^()]*\))/)
    .map((term) => term.trim())
    .filter(Boolean);
}

function labelTerm(term: string): Selector {
  const [, key, operator, operand] = COMPARISON.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (key) {
    const values: unknown[] = operand!.split(',').map((value) => value.trim());
    const wanted = operator !== '!=' && operator !== 'notin';
    return ({ metadata }) => values.includes(metadata.labels?.[key]) === wanted;
  }
  const [, negated, label] = PRESENCE.exec(term) ?? [];
  if (!label) throw badRequest(`cannot parse the label selector '${term}'`);
  return ({ metadata }) => Object.hasOwn(metadata.labels ?? {}, label) === !negated;
}

function fieldTerm(term: string): Selector {
  const [, path, operator, operand] = COMPARISON.exec(term) ?? [];
  if (!path) throw badRequest(`cannot parse the field selector '${term}'`);
  return (object) => {
    const value = fieldOf(object, path) ?? '';
    return ((typeof value === 'string' ? value : JSON.stringify(value)) === operand) === (operator !== '!=');
  };
}

/** What a list or a watch asks for. */
export function selectorOf(query: URLSearchParams, namespace?: string): Selector {
  const terms = [
    ...termsOf(query.get('labelSelector')).map(labelTerm),
    ...termsOf(query.get('fieldSelector')).map(fieldTerm),
  ];
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) && terms.every((holds) => holds(object));
}
