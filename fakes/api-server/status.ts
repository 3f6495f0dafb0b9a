import { groupOf, type Resource } from './resources.js';

/** A refusal, sent as a `Status` object. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    readonly reason: string,
    message: string,
    readonly details?: Record<string, unknown>,
  ) {
    super(message);
  }

  toJSON(): Record<string, unknown> {
    const { message, reason, details, code } = this;
    return {
      kind: 'Status',
      apiVersion: 'v1',
      metadata: {},
      status: 'Failure',
      message,
      reason,
      details,
      code,
    };
  }
}

export function detailsOf(resource: Resource, name: string): Record<string, unknown> {
  return { name, group: groupOf(resource) || undefined, kind: resource.plural };
}

function named(resource: Resource, name: string): string {
  return `${[resource.plural, groupOf(resource)].filter(Boolean).join('.')} "${name}"`;
}

export const badRequest = (message: string): ApiError => new ApiError(400, 'BadRequest', message);
export const invalid = (message: string): ApiError => new ApiError(422, 'Invalid', message);
export const expired = (version: number): ApiError =>
  new ApiError(410, 'Expired', `too old resource version: ${version}`);

export const notFound = (resource: Resource, name: string): ApiError =>
  new ApiError(404, 'NotFound', `${named(resource, name)} not found`, detailsOf(resource, name));

export const alreadyExists = (resource: Resource, name: string): ApiError =>
  new ApiError(409, 'AlreadyExists', `${named(resource, name)} already exists`, detailsOf(resource, name));

export const conflict = (resource: Resource, name: string, why: string): ApiError =>
  new ApiError(409, 'Conflict', `cannot change ${named(resource, name)}: ${why}`, detailsOf(resource, name));
