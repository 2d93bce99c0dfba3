import { readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { UserError } from "../../kube/errors.js";
import { unreadable } from "../../manifests/input.js";
import { blobsOf, gitLine, gitRecords, normalizedUrl } from "./git.js";
import { type Entry, requireFew, Tree } from "./tree.js";

export interface CheckoutOptions {
  repo?: string[];
  base?: string;
  /** A revision to preview in place of the files on disk. */
  head?: string;
  /** Files that hold credentials, should any lie in the folder. */
  hidden?: string[];
}

const MOST_FILE_BYTES = 64 * 2 ** 20;
/** These are nearly always read, and are taken from git in one go. */
const LIKELY = /\.(ya?ml|json|tpl|txt|env|lock)$|(^|\/)Kustomization$/;
/** What `helm dependency build` leaves, and most repositories have git ignore. */
const BUILT_CHART = /(^|\/)charts(\/[^/]+\.tgz)?$/;

function tooLarge(path: string): UserError {
  return new UserError(`${path} is larger than ${MOST_FILE_BYTES / 2 ** 20} MiB`);
}

function entryOnDisk(place: string, path: string, isLink: boolean): Entry {
  const read = (): Buffer => {
    try {
      if (isLink) return readlinkSync(place, "buffer");
      if (statSync(place).size > MOST_FILE_BYTES) throw tooLarge(path);
      return readFileSync(place);
    } catch (error) {
      throw unreadable(error, path);
    }
  };
  return { type: isLink ? "link" : "file", read };
}

/** A folder that stands for a repository, with the revisions that git has of it. */
export class Checkout {
  readonly folder: string;
  /** The change. */
  readonly head: Tree;
  readonly base: Tree | undefined;
  /** As given, less any user or password. */
  readonly addresses: string[];
  private readonly revisions = new Map<string, Tree | undefined>();

  constructor(
    given: string,
    readonly options: CheckoutOptions,
  ) {
    const { repo = [], base, head } = options;
    if (!statSync(given, { throwIfNoEntry: false })?.isDirectory())
      throw new UserError(`--gitops: ${given} is not a folder`);
    this.folder = realpathSync(given);
    const prefix = gitLine(this.folder, "rev-parse", "--show-prefix");
    if (repo.length === 0 && prefix !== "")
      throw new UserError(
        `${given} is not the top of a git checkout; name that, or say with --repo what it stands for`,
      );
    const remotes = gitRecords(this.folder, "config", "-z", "--get-regexp", "^remote\\..*\\.url$") ?? [];
    const urls = repo.length > 0 ? repo : [...remotes.map((record) => record.split("\n")[1] ?? ""), this.folder];
    this.addresses = [...new Set(urls.map(normalizedUrl))].filter(Boolean);
    this.head = head === undefined ? this.onDisk() : this.required("--head", head);
    this.base = base === undefined ? undefined : this.required("--base", base);
  }

  isOurs(url: string): boolean {
    return this.addresses.includes(normalizedUrl(url));
  }

  /** Undefined if git does not have it. */
  at(revision: string): Tree | undefined {
    if (!this.revisions.has(revision)) this.revisions.set(revision, this.stored(revision));
    return this.revisions.get(revision);
  }

  /** A branch or tag as the server has it, which a local branch of that name need not be. */
  published(revision: string): Tree | undefined {
    const name = revision.replace(/^refs\/(heads|tags)\//, "");
    return this.at(`refs/remotes/origin/${name}`) ?? (name === "HEAD" ? undefined : this.at(revision));
  }

  private required(flag: string, revision: string): Tree {
    const tree = this.at(revision);
    if (!tree)
      throw new UserError(
        `${flag}: git knows no revision "${revision}" in ${this.folder}; a shallow clone has to fetch it first`,
      );
    return tree;
  }

  private stored(revision: string): Tree | undefined {
    const { folder } = this;
    const tree =
      !revision.includes("\0") &&
      gitLine(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", `${revision}^{tree}`);
    const records = tree ? gitRecords(folder, "ls-tree", "-r", "-z", "--long", tree) : undefined;
    if (!records) return undefined;
    requireFew(records.length, folder);
    const listed = records.map((record) => {
      const [, mode, id = "", size, path = ""] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(record) ?? [];
      const type: Entry["type"] = mode === "120000" ? "link" : mode === "160000" ? "submodule" : "file";
      return { type, id, path, size: Number(size) };
    });
    const likely = listed.filter(({ type, path, size }) => type === "link" || (LIKELY.test(path) && size < 2 ** 20));
    let common: Map<string, Buffer> | undefined;
    return new Tree(
      listed.map(({ type, id, path, size }) => {
        const read = (): Buffer => {
          if (size > MOST_FILE_BYTES) throw tooLarge(path);
          common ??= blobsOf(
            folder,
            likely.map((each) => each.id),
          );
          const blob = common.get(id) ?? blobsOf(folder, [id]).get(id);
          if (!blob) throw new UserError(`this clone lacks the contents of ${path} at ${revision}`);
          return blob;
        };
        return [path, { type, id, read }];
      }),
    );
  }

  /** What a commit would hold: nothing of `.git`, and nothing that git ignores. */
  private onDisk(): Tree {
    const { folder } = this;
    const hidden = new Set(
      (this.options.hidden ?? []).flatMap((path) =>
        statSync(path, { throwIfNoEntry: false })?.isFile() ? realpathSync(path) : [],
      ),
    );
    const listed = new Set(
      gitRecords(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")?.map((path) =>
        path.replace(/\/$/, ""),
      ),
    );
    const around = new Set(
      [...listed].flatMap((path) => path.split("/").map((_, index, steps) => steps.slice(0, index).join("/"))),
    );
    const entries: [string, Entry][] = [];
    const walk = (within: string, takesAll: boolean): void => {
      const found = readdirSync(join(folder, within), { withFileTypes: true }).filter(({ name }) => name !== ".git");
      if (found.length === 0 && listed.has(within))
        entries.push([within, { type: "submodule", read: () => Buffer.alloc(0) }]);
      for (const each of found) {
        const path = posix.join(within, each.name);
        const place = join(folder, path);
        if (!(takesAll || listed.has(path) || around.has(path) || BUILT_CHART.test(path)) || hidden.has(place))
          continue;
        if (each.isDirectory()) walk(path, takesAll || listed.has(path));
        else if (each.isFile() || each.isSymbolicLink())
          entries.push([path, entryOnDisk(place, path, each.isSymbolicLink())]);
        requireFew(entries.length, folder);
      }
    };
    try {
      walk(".", listed.size === 0);
    } catch (error) {
      throw unreadable(error, folder);
    }
    return new Tree(entries);
  }
}
