import { generateKeyPairSync, randomBytes, sign, X509Certificate } from "node:crypto";
import asn1 from "asn1";

/* The X.509 libraries take longer to load than the rest of the cluster takes to start, so this names the few fields itself. */

const Tag = { boolean: 1, integer: 2, bitString: 3, octetString: 4, utf8: 12, utcTime: 23, sequence: 0x30, set: 0x31 };
const [VERSION, EXTENSIONS, DNS_NAME, IP_ADDRESS] = [0xa0, 0xa3, 0x82, 0x87];

function encode(write: (writer: asn1.BerWriter) => void): Buffer {
  const writer = new asn1.BerWriter();
  write(writer);
  return writer.buffer;
}

function field(tag: number, ...parts: (Buffer | string | number[])[]): Buffer {
  return encode((writer) => writer.writeBuffer(Buffer.concat(parts.map((part) => Buffer.from(part))), tag));
}

/** A sequence that starts with an object identifier. */
function identified(oid: string, ...parts: Buffer[]): Buffer {
  return field(
    Tag.sequence,
    encode((writer) => writer.writeOID(oid, 6)),
    ...parts,
  );
}

/** A key, and a certificate for loopback that it signs itself. It is trusted only where a kubeconfig names it. */
export function selfSignedCertificate(): { key: string; cert: string } {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const ecdsaWithSha256 = identified("1.2.840.10045.4.3.2");
  const name = field(Tag.sequence, field(Tag.set, identified("2.5.4.3", field(Tag.utf8, "stowage"))));
  const validity = field(Tag.sequence, field(Tag.utcTime, "200101000000Z"), field(Tag.utcTime, "491231235959Z"));
  const isAuthority = identified("2.5.29.19", field(Tag.octetString, field(Tag.sequence, field(Tag.boolean, [255]))));
  const addresses = field(Tag.sequence, field(IP_ADDRESS, [127, 0, 0, 1]), field(DNS_NAME, "localhost"));
  const body = field(
    Tag.sequence,
    field(VERSION, field(Tag.integer, [2])),
    field(Tag.integer, [1], randomBytes(15)),
    ecdsaWithSha256,
    name,
    validity,
    name,
    publicKey.export({ type: "spki", format: "der" }),
    field(EXTENSIONS, field(Tag.sequence, isAuthority, identified("2.5.29.17", field(Tag.octetString, addresses)))),
  );
  const certificate = field(
    Tag.sequence,
    body,
    ecdsaWithSha256,
    field(Tag.bitString, [0], sign("sha256", body, privateKey)),
  );
  return {
    key: String(privateKey.export({ type: "pkcs8", format: "pem" })),
    cert: new X509Certificate(certificate).toString(),
  };
}
