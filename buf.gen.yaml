version: v2
inputs:
  - directory: harness/protocol
plugins:
  - local: protoc-gen-es
    out: harness/protocol/generated
    opt: [target=ts, import_extension=js]
