/*
 * A network namespace does not stop a connection to a socket file, even in a read-only folder, and behind one may be
 * Docker or an SSH session. So the sandbox may make only sockets of the families that its namespace does confine.
 */

const ARCHITECTURES: Partial<Record<NodeJS.Architecture, { id: number; socket: number }>> = {
  x64: { id: 0xc000003e, socket: 41 },
  arm64: { id: 0xc00000b7, socket: 198 },
};
/** It can make a socket too. */
const IO_URING_SETUP = 425;
/** From here on, x86-64 numbers the same calls a second time. */
const X32_CALLS = 0x40000000;
const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const [CALL_AT, ARCHITECTURE_AT, FIRST_ARGUMENT_AT] = [0, 4, 16];
const [ALLOW, FAIL_WITH_EPERM] = [0x7fff0000, 0x00050001];

type Exit = "allow" | "deny";
type Instruction = [code: number, value: number, ifTrue?: Exit, ifFalse?: Exit];

/** A seccomp program in classic BPF, or undefined on a processor that it is not written for. */
export function syscallFilter(): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;
  const program: Instruction[] = [
    [LOAD, ARCHITECTURE_AT],
    [IF_EQUAL, architecture.id, undefined, "deny"],
    [LOAD, CALL_AT],
    [IF_AT_LEAST, X32_CALLS, "deny"],
    [IF_EQUAL, IO_URING_SETUP, "deny"],
    [IF_EQUAL, architecture.socket, undefined, "allow"],
    [LOAD, FIRST_ARGUMENT_AT],
    ...[AF_INET, AF_INET6, AF_NETLINK].map((family): Instruction => [IF_EQUAL, family, "allow"]),
    [RETURN, FAIL_WITH_EPERM],
    [RETURN, ALLOW],
  ];
  const places = { deny: program.length - 2, allow: program.length - 1 };
  const bytes = Buffer.alloc(8 * program.length);
  for (const [index, [code, value, ...exits]] of program.entries()) {
    bytes.writeUInt16LE(code, 8 * index);
    for (const [side, exit] of exits.entries()) if (exit) bytes[8 * index + 2 + side] = places[exit] - index - 1;
    bytes.writeUInt32LE(value, 8 * index + 4);
  }
  return bytes;
}
