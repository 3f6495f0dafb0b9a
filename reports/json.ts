import type { Report } from '../harness/model/report.js';

/** JSON in which nothing can act on a terminal: `JSON.stringify` leaves some controls as they are. */
export function inertJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u2028\u2029\ufffe\uffff\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function renderJson(report: Report): string {
  return `${inertJson(report, 2)}\n`;
}
