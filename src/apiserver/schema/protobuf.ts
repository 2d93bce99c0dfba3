import protobuf from "protobufjs/minimal.js";
import { timestamp } from "../../kube/clock.js";
import { setField } from "../../kube/json.js";
import { MAX_BODY_VALUES, tooManyValues } from "../limits.js";
import { DecodeError } from "./scalars.js";
import type { Fields, ObjectShape, ScalarType, Shape } from "./shape.js";

type Wire = Buffer | number;
/** Every occurrence of each field of a message, by number. */
type Message = Map<number, Wire[]>;

const MAGIC = Buffer.from("k8s\0");
const WIRE_VARINT = 0;
const WIRE_BYTES = 2;
const NOTHING = Buffer.alloc(0);

function bytesOf(wire: Wire | undefined = NOTHING): Buffer {
  if (typeof wire === "number") throw new DecodeError("proto: wrong wireType");
  return wire;
}

function split(wire: Wire | undefined): Message {
  const reader = protobuf.Reader.create(bytesOf(wire));
  const message: Message = new Map();
  for (let count = 1; reader.pos < reader.len; count++) {
    if (count > MAX_BODY_VALUES) throw tooManyValues();
    const tag = reader.uint32();
    const values = message.get(tag >>> 3) ?? [];
    message.set(tag >>> 3, values);
    if ((tag & 7) === WIRE_VARINT) values.push(protobuf.util.LongBits.from(reader.int64()).toNumber());
    else if ((tag & 7) === WIRE_BYTES) values.push(reader.bytes() as Buffer);
    else reader.skipType(tag & 7);
  }
  return message;
}

function last(message: Message, number: number): Wire | undefined {
  return message.get(number)?.at(-1);
}

function textOf(message: Message, number: number): string {
  return bytesOf(last(message, number)).toString();
}

function decodeScalar(wire: Wire, type: ScalarType): unknown {
  switch (type) {
    case "string":
      return bytesOf(wire).toString();
    case "bytes":
      return bytesOf(wire).toString("base64");
    case "boolean":
      return wire !== 0;
    case "int32":
    case "int64":
    case "number":
      return wire;
    case "quantity":
      return textOf(split(wire), 1);
    case "intOrString": {
      const message = split(wire);
      return last(message, 1) === 1 ? textOf(message, 3) : (last(message, 2) ?? 0);
    }
    case "time":
    case "microTime": {
      const message = split(wire);
      if (message.size === 0) return undefined;
      const nanoseconds = String(last(message, 2) ?? 0).padStart(9, "0");
      return timestamp(Number(last(message, 1) ?? 0) * 1000).replace("Z", `.${nanoseconds}Z`);
    }
    case "raw": {
      const json = textOf(split(wire), 1);
      return json ? JSON.parse(json) : undefined;
    }
  }
}

function decodeValue(wire: Wire, shape: Shape): unknown {
  if (shape.type === "object") return decodeStruct(split(wire), shape);
  // A list inside a map is a message whose one field is the list.
  if (shape.type === "list") return decodeField(split(wire).get(1) ?? [], shape);
  return decodeScalar(wire, shape.type);
}

function decodeField(occurrences: Wire[], shape: Shape): unknown {
  if (shape.type === "list") return occurrences.map((wire) => decodeValue(wire, shape.items));
  if (shape.type !== "object" || !shape.rest) return decodeValue(occurrences.at(-1) ?? NOTHING, shape);
  const map: Fields = {};
  for (const wire of occurrences) {
    const entry = split(wire);
    setField(map, textOf(entry, 1), decodeValue(last(entry, 2) ?? NOTHING, shape.rest.shape));
  }
  return map;
}

function decodeStruct(message: Message, shape: ObjectShape): Fields {
  const object: Fields = {};
  for (const [name, field] of shape.fields) {
    const numbers = field.numbers ?? [];
    const holder = numbers.slice(0, -1).reduce((outer, number) => split(last(outer, number)), message);
    const occurrences = holder.get(numbers.at(-1) ?? 0);
    if (!occurrences) continue;
    setField(object, name, decodeField(occurrences, field.shape));
  }
  return object;
}

/** Reads a body in Kubernetes' protobuf envelope as the JSON that means the same. Throws on malformed bytes. */
export function decodeProtobuf(body: Buffer, shape: ObjectShape): Fields {
  if (!body.subarray(0, MAGIC.length).equals(MAGIC)) {
    throw new DecodeError("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]");
  }
  const envelope = split(body.subarray(MAGIC.length));
  const type = split(last(envelope, 1));
  return { ...decodeStruct(split(last(envelope, 2)), shape), apiVersion: textOf(type, 1), kind: textOf(type, 2) };
}
