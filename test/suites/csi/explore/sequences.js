// The shortest way to see each defect of the mock that only exploration finds.
export const step = (action, volume, rest) => ({ do: action, volume, ...rest });

const killed = (at = 50) => ({ fault: { kind: 'kill', at } });
const [create, write] = [step('create', 'A'), step('write', 'A')];
const snapshot = (name, rest) => step('snapshot', 'A', { snapshot: name, ...rest });
const clone = (volume, source, rest) => step('clone', volume, { source, ...rest });
const deleteSnapshot = { do: 'delete-snapshot', snapshot: 'S1' };
const restart = { do: 'restart' };

export const SEQUENCES = {
  'killed-snapshot-is-half-copied': [create, write, snapshot('S1', killed(70))],
  'killed-clone-is-made-twice': [create, clone('B', 'A', killed(70))],
  'killed-stage-formats-again': [create, write, step('unstage', 'A'), step('stage', 'A', killed(30))],
  'killed-unpublish-leaves-mount': [create, step('publish', 'A'), step('unpublish', 'A', killed(30))],
  'killed-attach-tears-journal': [create, step('attach', 'A', killed())],
  'killed-delete-leaves-data': [create, step('delete', 'A', killed(70))],
  'cancelled-stage-keeps-lock': [create, step('stage', 'A', { fault: { kind: 'cancel', at: 30 } })],
  'abandoned-restore-is-half-copied': [
    create,
    write,
    snapshot('S1'),
    step('restore', 'B', { snapshot: 'S1', fault: { kind: 'drop', at: 70 } }),
  ],
  'repeated-clone-pins-source': [create, clone('B', 'A'), step('attach', 'B'), step('create-again', 'B')],
  'expanded-volume-loses-its-name': [create, step('expand', 'A'), step('create-again', 'A')],
  'read-only-outlives-publication': [create, step('publish', 'A', { readonly: true }), write],
  'second-snapshot-misses-writes': [create, write, snapshot('S1'), write, snapshot('S2')],
  'restart-forgets-expansion': [create, step('expand', 'A'), restart],
  'restart-revives-snapshot': [create, snapshot('S1'), deleteSnapshot, restart],
  'clone-of-clone-copies-first-source': [create, write, clone('B', 'A'), step('write', 'B'), clone('C', 'B')],
  'expanding-orphaned-restore-crashes': [
    create,
    snapshot('S1'),
    step('restore', 'B', { snapshot: 'S1' }),
    deleteSnapshot,
    step('expand', 'B'),
  ],
};

export const replayText = (steps) => JSON.stringify({ format: 1, kind: 'csi-sequence', steps }, null, 1);
