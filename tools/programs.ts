import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** A program from outside npm, and what each kind of package manager calls it. */
export interface Program {
  name: string;
  wanted: string;
  versionArguments: string[];
  version: RegExp;
  conda?: string | string[];
  apt?: string;
  brew?: string;
  /** A Debian package whose programs run straight from where it is unpacked, which needs no root. */
  deb?: string;
}

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const CONDA_PREFIX = join(ROOT, ".tools", "conda");
const DEBIAN_PREFIX = join(ROOT, ".tools", "debian");
/** Holds a link to each program that was found, and to the built `stowage`. */
export const PROGRAMS_FOLDER = join(ROOT, ".tools", "bin");

function kubernetesPart(name: string): Program {
  return {
    name,
    wanted: `${name} 1.34`,
    versionArguments: ["--version"],
    version: /v1\.34\./,
    conda: "kubernetes-server=1.34.3",
  };
}

export const CONTROL_PLANE: Program[] = [
  kubernetesPart("kube-apiserver"),
  kubernetesPart("kube-controller-manager"),
  {
    name: "etcd",
    wanted: "etcd 3",
    versionArguments: ["--version"],
    version: /etcd Version: 3/,
    conda: "etcd",
    apt: "etcd-server",
  },
];

export const KUBECTL: Program = {
  name: "kubectl",
  wanted: "kubectl 1.34",
  versionArguments: ["version", "--client"],
  version: /Client Version: v1\.34\.\d+\n/,
  conda: "kubernetes-client=1.34.3",
};
export const HELM: Program = {
  name: "helm",
  wanted: "Helm 4",
  versionArguments: ["version", "--short"],
  version: /^v4\./,
  conda: "kubernetes-helm=4",
  brew: "helm",
};
export const KUSTOMIZE: Program = {
  name: "kustomize",
  wanted: "Kustomize 5",
  versionArguments: ["version"],
  version: /^v5\./,
  conda: "kustomize=5",
  brew: "kustomize",
};
export const FLUX: Program = {
  name: "flux",
  wanted: "Flux 2.8",
  versionArguments: ["--version"],
  version: /^flux version 2\.8\./,
  conda: "flux=2.8",
};
export const ACTIONLINT: Program = {
  name: "actionlint",
  wanted: "actionlint",
  versionArguments: ["--version"],
  version: /^v?1\./,
  conda: "actionlint",
  brew: "actionlint",
};
export const JQ: Program = {
  name: "jq",
  wanted: "jq",
  versionArguments: ["--version"],
  version: /^jq-/,
  conda: "jq",
  apt: "jq",
  brew: "jq",
};
export const SETFATTR: Program = {
  name: "setfattr",
  wanted: "attr",
  versionArguments: ["--version"],
  version: /^setfattr \d/,
  apt: "attr",
  conda: "attr",
};
export const GETFATTR: Program = { ...SETFATTR, name: "getfattr", version: /^getfattr \d/ };
export const BUBBLEWRAP: Program = {
  name: "bwrap",
  wanted: "bubblewrap",
  versionArguments: ["--version"],
  version: /^bubblewrap/,
  conda: "bubblewrap",
  apt: "bubblewrap",
};

/** The embedded cluster's pods see only the system's programs, so no other package manager's will do. */
export const RSYNC: Program = {
  name: "rsync",
  wanted: "rsync 3.2.4 or later, in /usr",
  versionArguments: ["--version"],
  version: /^rsync +version 3\.(2\.[4-9]|[3-9])/,
  apt: "rsync",
};

export const ARGO_CD: Program = {
  name: "argocd",
  wanted: "Argo CD 3.4",
  versionArguments: ["version", "--client", "--short"],
  version: /^argocd: v3\.4\./,
  conda: "argocd-cli=3.4",
};
export const REDIS: Program = {
  name: "redis-server",
  wanted: "Redis",
  versionArguments: ["--version"],
  version: /^Redis server/,
  conda: "redis-server",
  brew: "redis",
};
export const GIT: Program = {
  name: "git",
  wanted: "git",
  versionArguments: ["--version"],
  version: /^git version/,
  conda: "git",
  apt: "git",
};
export const IP: Program = {
  name: "ip",
  wanted: "iproute2",
  versionArguments: ["-V"],
  version: /^ip utility/,
  apt: "iproute2",
};

export const ZSH: Program = {
  name: "zsh",
  wanted: "Zsh",
  versionArguments: ["--version"],
  version: /^zsh \d/,
  conda: "zsh",
  apt: "zsh",
  brew: "zsh",
};
export const FISH: Program = {
  name: "fish",
  wanted: "fish",
  versionArguments: ["--version"],
  version: /^fish, version/,
  conda: "fish",
  apt: "fish",
  brew: "fish",
};

export const PROMETHEUS: Program = {
  name: "prometheus",
  wanted: "Prometheus",
  versionArguments: ["--version"],
  version: /^prometheus, version [23]\./,
  deb: "prometheus",
  brew: "prometheus",
};
/** conda-forge's Prometheus comes without it, and Debian moved it to a package of its own in version 13. */
export const PROMTOOL: Program = {
  ...PROMETHEUS,
  name: "promtool",
  wanted: "promtool",
  version: /^promtool, version [23]\./,
  deb: "promtool",
};

/** It needs too many libraries to run from an unpacked package, so only root can have it installed. */
export const CHROMIUM: Program = {
  name: "chromium",
  wanted: "Chromium",
  versionArguments: ["--version"],
  version: /^Chromium \d/m,
  apt: "chromium",
};

export const FIREFOX: Program = {
  name: "firefox-esr",
  wanted: "Firefox ESR",
  versionArguments: ["--version"],
  version: /^Mozilla Firefox \d/m,
  apt: "firefox-esr",
};

function output(file: string, words: string[]): string {
  const { stdout, stderr } = spawnSync(file, words, { encoding: "utf8", timeout: 20_000 });
  return `${stdout ?? ""}${stderr ?? ""}`;
}

function find({ name, versionArguments, version }: Program): string | undefined {
  const folders = [
    join(CONDA_PREFIX, "bin"),
    join(DEBIAN_PREFIX, "usr", "bin"),
    ...(process.env.PATH ?? "").split(delimiter).map((folder) => resolve(folder)),
  ];
  return folders
    .filter((folder) => folder !== PROGRAMS_FOLDER)
    .map((folder) => join(folder, name))
    .find((path) => version.test(output(path, versionArguments)));
}

function isInstalled(manager: string): boolean {
  return spawnSync(manager, ["--version"]).status === 0;
}

/** Keeps package lists of its own, since the system's may be empty and only root can fill those. Not every release has every package. */
const UNPACK = `mkdir -p "$0/lists/partial" && cd "$0" || exit
apt() { apt-get -qq -o Dir::State::Lists="$0/lists" -o Dir::Cache="$0" -o APT::Sandbox::User="$(id -un)" "$@"; }
apt update
for package; do apt download "$package" 2>/dev/null; done
for file in *.deb; do dpkg --extract "$file" . && rm "$file"; done`;

/** The installers at hand, best first. Each takes the programs that are still missing. */
function installers(): { key: "conda" | "deb" | "apt" | "brew"; commands(packages: string[]): string[][] }[] {
  const conda = ["micromamba", "mamba", "conda"].find(isInstalled);
  const verb = (): string => (existsSync(join(CONDA_PREFIX, "conda-meta")) ? "install" : "create");
  return [
    conda && {
      key: "conda" as const,
      commands: (packages: string[]) => [
        [
          conda,
          verb(),
          "--yes",
          "--quiet",
          "--prefix",
          CONDA_PREFIX,
          "--override-channels",
          "--channel",
          "conda-forge",
          ...packages,
        ],
      ],
    },
    isInstalled("apt-get") && {
      key: "deb" as const,
      commands: (packages: string[]) => [["sh", "-c", UNPACK, DEBIAN_PREFIX, ...packages]],
    },
    process.getuid?.() === 0 &&
      isInstalled("apt-get") && {
        key: "apt" as const,
        commands: (packages: string[]) => [
          ["apt-get", "update"],
          ["apt-get", "install", "--yes", ...packages],
        ],
      },
    isInstalled("brew") && {
      key: "brew" as const,
      commands: (packages: string[]) => [["brew", "install", ...packages]],
    },
  ].flatMap((installer) => installer || []);
}

function link(target: string, name: string): void {
  mkdirSync(PROGRAMS_FOLDER, { recursive: true });
  rmSync(join(PROGRAMS_FOLDER, name), { force: true });
  symlinkSync(target, join(PROGRAMS_FOLDER, name));
}

function linkFound(programs: Program[]): Program[] {
  return programs.filter((program) => {
    const path = find(program);
    if (path) link(path, program.name);
    return !path;
  });
}

/** Finds or installs the programs, puts them first on this process's PATH, and gives those that it could not get. */
export function provide(programs: Program[]): Program[] {
  let missing = linkFound(programs);
  for (const { key, commands } of missing.length > 0 ? installers() : []) {
    const packages = missing.flatMap((program) => program[key] ?? []);
    if (packages.length === 0) continue;
    console.log(`Installing ${packages.join(", ")}…`);
    for (const [file = "", ...words] of commands(packages)) spawnSync(file, words, { stdio: "inherit" });
    missing = linkFound(missing);
  }
  link(join(ROOT, "dist", "stowage.js"), "stowage");
  process.env.PATH = `${PROGRAMS_FOLDER}${delimiter}${process.env.PATH}`;
  return missing;
}

/** Like `provide`, but ends the process if a program cannot be had. */
export function requirePrograms(programs: Program[]): void {
  const missing = provide(programs);
  if (missing.length === 0) return;
  console.error(
    `Please install ${missing.map(({ wanted }) => wanted).join(", ")}, or install micromamba, which can fetch them without root.`,
  );
  process.exit(1);
}
