import { basename } from "node:path";
import { SURVEYED_KINDS, Survey } from "../doctor/survey.js";
import { Claims, type Kind } from "../kube/kinds.js";
import type { KubeObject } from "../kube/objects.js";
import { answers } from "../kube/probe.js";
import { StatusError } from "../kube/status.js";
import { openSource, type Source, type SourceOptions } from "../plan/source.js";
import { surveyOf } from "../plan/survey.js";
import { RemoteCluster } from "../remote/remote-cluster.js";
import { discreet } from "./discretion.js";

/** The cluster or file that the page shows. Nothing here can write to it. */
export interface Viewed {
  name: string;
  /** Absent for a file. */
  answers?(): Promise<boolean>;
  survey(): Promise<Survey>;
  /** Reads afresh, as `plan` does, for one use. */
  withSource<T>(use: (source: Source) => Promise<T>): Promise<T>;
  close(): void;
}

function discreetSurveyOf(source: Source): Promise<Survey> {
  return surveyOf({ ...source, objects: source.objects.map(discreet) });
}

async function viewFile(options: SourceOptions): Promise<Viewed> {
  const source = await openSource(options);
  const survey = await discreetSurveyOf(source);
  return {
    name: basename(options.from ?? ""),
    survey: async () => survey,
    withSource: (use) => use(source),
    close: source.close,
  };
}

/** Follows each kind that this user may watch everywhere. */
async function followAll(cluster: RemoteCluster, onChange: () => void): Promise<Map<Kind, Map<string, KubeObject>>> {
  const followed = new Map<Kind, Map<string, KubeObject>>();
  const follow = async (kind: Kind): Promise<void> => {
    const byUid = new Map<string, KubeObject>();
    try {
      await cluster.follow(kind, ({ type, object }) => {
        if (type === "DELETED") byUid.delete(object.metadata.uid);
        else byUid.set(object.metadata.uid, discreet(object));
        onChange();
      });
      followed.set(kind, byUid);
    } catch (error) {
      if (!(error instanceof StatusError) || error.code === 401) throw error;
    }
  };
  await follow(Claims);
  if (followed.has(Claims)) await Promise.all(SURVEYED_KINDS.filter((kind) => kind !== Claims).map(follow));
  return followed;
}

async function viewCluster(options: SourceOptions, onChange: () => void): Promise<Viewed> {
  const cluster = RemoteCluster.fromKubeconfig(options);
  const read = async <T>(events: boolean, use: (source: Source) => Promise<T>): Promise<T> => {
    const source = await openSource({ ...options, events });
    return use(source).finally(source.close);
  };
  try {
    const followed = await followAll(cluster, onChange);
    const survey = async (): Promise<Survey> => {
      // A user who is confined to some namespaces has those listed again at each look.
      if (!followed.has(Claims)) return read(true, discreetSurveyOf);
      const objects = [...followed.values()].flatMap((byUid) => [...byUid.values()]);
      return new Survey(objects, { from: "cluster", nowMs: Date.now(), wasRead: (kind) => followed.has(kind) });
    };
    if (!followed.has(Claims)) await survey();
    return {
      name: cluster.connection.target.context,
      answers: () => answers(cluster),
      survey,
      withSource: (use) => read(false, use),
      close: () => cluster.close(),
    };
  } catch (error) {
    cluster.close();
    throw error;
  }
}

export function view(options: SourceOptions, onChange: () => void): Promise<Viewed> {
  return options.from === undefined ? viewCluster(options, onChange) : viewFile(options);
}
