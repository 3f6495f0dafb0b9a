/** What a kubelet sends as `:authority` when it dials a socket. */
export type AuthorityForm = 'socket-path' | 'encoded-path' | 'localhost';

export interface Dialling {
  registration: AuthorityForm;
  csi: AuthorityForm;
}

/** Oldest first, each by its first version. */
export const GENERATIONS = {
  '1.23': { versions: '1.23 to 1.25', registration: 'socket-path', csi: 'socket-path' },
  '1.26': { versions: '1.26 to 1.28', registration: 'socket-path', csi: 'localhost' },
  '1.29': { versions: '1.29 and later', registration: 'encoded-path', csi: 'localhost' },
} as const satisfies Record<string, Dialling & { versions: string }>;

export type Generation = keyof typeof GENERATIONS;

/** No kubelet does this yet, and every server takes it. */
export const SOUND_DIALLING: Dialling = { registration: 'localhost', csi: 'localhost' };

export function authorityOf(form: AuthorityForm, socket: string): string {
  if (form === 'localhost') return 'localhost';
  return form === 'socket-path' ? socket : encodeURIComponent(socket);
}
