import protobuf from "protobufjs/minimal.js";

/** One field of a message: a number as a varint, and text or bytes with their length. */
export function field(number, value) {
  const writer = protobuf.Writer.create();
  if (typeof value === "number") writer.uint32(number << 3).int64(value);
  else writer.uint32((number << 3) | 2).bytes(Buffer.from(value));
  return Buffer.from(writer.finish());
}

/** A message in Kubernetes' envelope. */
export function protobufBody(apiVersion, kind, message) {
  const type = Buffer.concat([field(1, apiVersion), field(2, kind)]);
  return Buffer.concat([Buffer.from("k8s\0"), field(1, type), field(2, message)]);
}

function encodeValue(value, shape) {
  if (shape.type === "object") return encodeMessage(value, shape);
  if (shape.type === "list") return encodeField(1, value, shape);
  if (shape.type === "boolean") return Number(value);
  if (shape.type === "bytes") return Buffer.from(value, "base64");
  if (shape.type === "quantity") return field(1, value);
  if (shape.type === "raw") return field(1, JSON.stringify(value));
  if (shape.type === "time" || shape.type === "microTime") return field(1, Date.parse(value) / 1000);
  if (shape.type !== "intOrString") return value;
  return typeof value === "string" ? Buffer.concat([field(1, 1), field(3, value)]) : field(2, value);
}

function encodeField(number, value, shape) {
  if (shape.type === "list") return Buffer.concat(value.map((item) => field(number, encodeValue(item, shape.items))));
  if (!shape.rest) return field(number, encodeValue(value, shape));
  const entry = ([key, item]) => Buffer.concat([field(1, key), field(2, encodeValue(item, shape.rest.shape))]);
  return Buffer.concat(Object.entries(value).map((pair) => field(number, entry(pair))));
}

/** `depth` counts the messages that JSON inlines and protobuf nests, on the way here. */
export function encodeMessage(object, shape, depth = 0) {
  const inlined = new Map();
  const parts = [];
  for (const [name, value] of Object.entries(object)) {
    const { numbers = [], shape: inner } = shape.fields.get(name);
    const number = numbers[depth];
    if (numbers.length === depth + 1) parts.push(encodeField(number, value, inner));
    else if (number) inlined.set(number, { ...inlined.get(number), [name]: value });
  }
  for (const [number, fields] of inlined) parts.push(field(number, encodeMessage(fields, shape, depth + 1)));
  return Buffer.concat(parts);
}
