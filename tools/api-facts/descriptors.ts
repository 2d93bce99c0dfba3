import { readFileSync } from "node:fs";
import { inflateRawSync } from "node:zlib";
import protobuf from "protobufjs";

export interface ProtoField {
  name: string;
  number: number;
  typeName?: string;
  options?: { nullable?: boolean };
}

const GZIP_HEADER = Buffer.from("1f8b08000000000002ff", "hex");

// The few parts of a FileDescriptorProto that matter here. Option 65001 is false for a field that Go holds by value.
const FileDescriptor = protobuf
  .parse(`
    syntax = "proto2";
    message File { optional string package = 2; repeated Message messages = 4; }
    message Message { optional string name = 1; repeated Field fields = 2; }
    message Field { optional string name = 1; optional int32 number = 3; optional string typeName = 6; optional Options options = 8; }
    message Options { optional bool nullable = 65001; }`)
  .root.lookupType("File");

/** The fields of each protobuf message whose gzipped descriptor a Go program embeds, by the message's full name. */
export function messagesIn(programPath: string): Map<string, ProtoField[]> {
  const program = readFileSync(programPath);
  const messages = new Map<string, ProtoField[]>();
  for (let at = program.indexOf(GZIP_HEADER); at >= 0; at = program.indexOf(GZIP_HEADER, at + 1)) {
    const descriptor = inflateRawSync(program.subarray(at + GZIP_HEADER.length));
    if (!descriptor.subarray(0, 10).includes("k8s.io/")) continue;
    const file = FileDescriptor.toObject(FileDescriptor.decode(descriptor), { arrays: true });
    for (const { name, fields } of file.messages) messages.set(`.${file.package}.${name}`, fields);
  }
  return messages;
}
