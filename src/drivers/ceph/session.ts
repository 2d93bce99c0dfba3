import { DriverError } from "../../kube/driver.js";
import { messageOf } from "../../kube/errors.js";
import type { StringMap } from "../../kube/objects.js";
import { exitedWith, ProgramError, type RunOptions, run } from "../linux/programs.js";
import type { ClusterConfig } from "./config.js";
import { onVersion2 } from "./options.js";

/** Ceph's programs exit with the number of the error. */
export const Errno = {
  EPERM: 1,
  ENOENT: 2,
  EAGAIN: 11,
  EACCES: 13,
  EBUSY: 16,
  EEXIST: 17,
  EINVAL: 22,
  ENOTEMPTY: 39,
  ETIMEDOUT: 110,
};

export interface CephUser {
  id: string;
  key: string;
}

const CONNECT_SECONDS = 15;
const KEY_BYTES = 28;

export function userOf(secrets: StringMap): CephUser {
  const [id = "", key = ""] = secrets.userID ? [secrets.userID, secrets.userKey] : [secrets.adminID, secrets.adminKey];
  const user = { id: id.trim().replace(/^client\./, ""), key: key.trim() };
  if (!/^[\w.@-]+$/.test(user.id)) throw new DriverError("InvalidArgument", "the secret has no valid userID");
  // Ceph prints a key that it cannot decode, so it never gets one.
  if (!/^[A-Za-z0-9+/]+=*$/.test(user.key) || Buffer.from(user.key, "base64").length < KEY_BYTES) {
    throw new DriverError(
      "InvalidArgument",
      "the secret's userKey is not a Ceph key, as `ceph auth get-key` prints one",
    );
  }
  return user;
}

export function isDenied(error: unknown): boolean {
  return (
    exitedWith(error, Errno.EACCES) || (exitedWith(error, Errno.EPERM) && /not permitted|EPERM/.test(error.stderr))
  );
}

/** Gives a failure the code that tells a caller whether to try again. */
export function asDriverError(error: unknown): DriverError {
  if (error instanceof DriverError) return error;
  // Ceph is busy, as when all its cloners are, so the caller must not give up.
  if (exitedWith(error, Errno.EAGAIN)) return new DriverError("Aborted", messageOf(error));
  if (isDenied(error)) return new DriverError("PermissionDenied", messageOf(error));
  const silent = error instanceof ProgramError && (error.exitCode === undefined || /timed out/i.test(error.stderr));
  return new DriverError(silent ? "Unavailable" : "Internal", messageOf(error));
}

const fsids = new Map<string, string>();

/** One user's commands to one cluster. The key goes by environment, never in an argument list. */
export class Session {
  constructor(
    readonly cluster: ClusterConfig,
    readonly user: CephUser,
    /** Ceph's settings for each connection, such as that it is encrypted. */
    readonly settings: StringMap = {},
  ) {}

  with(settings: StringMap): Session {
    return new Session(this.cluster, this.user, { ...this.settings, ...settings });
  }

  /** As Ceph's programs take them. */
  get monitors(): string {
    const { monitors } = this.cluster;
    return (this.settings.ms_client_mode ? monitors.map((each) => `v2:${onVersion2(each)}`) : monitors).join(",");
  }

  get environment(): NodeJS.ProcessEnv {
    const { user } = this;
    const settings = [
      `mon-host=${this.monitors}`,
      `id=${user.id}`,
      `key=${user.key}`,
      "keyring=/dev/null",
      `client-mount-timeout=${CONNECT_SECONDS}`,
      ...Object.entries(this.settings).map(([name, value]) => `${name}=${value}`),
    ];
    const args = settings.map((setting) => `--${setting}`);
    return { CEPH_CONF: "/dev/null", CEPH_ARGS: args.join(" ") };
  }

  async run(program: "ceph" | "rbd" | "rados", args: string[], options?: RunOptions): Promise<string> {
    try {
      return await run(program, args, { ...options, env: this.environment });
    } catch (error) {
      if (error instanceof Error) error.message = error.message.replaceAll(this.user.key, "***");
      throw error;
    }
  }

  async json<T>(program: "ceph" | "rbd", args: string[], options?: RunOptions): Promise<T> {
    // `rbd image-meta list` prints nothing for an empty list.
    return JSON.parse((await this.run(program, [...args, "--format=json"], options)).trim() || "{}");
  }

  async fsid(): Promise<string> {
    const monitors = this.cluster.monitors.join();
    const fsid = fsids.get(monitors) ?? (await this.json<{ fsid: string }>("ceph", ["fsid"])).fsid;
    fsids.set(monitors, fsid);
    return fsid;
  }
}
