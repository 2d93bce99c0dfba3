import { decodeAs, decoding, undecodable } from "../operations/decode.js";
import type { Call } from "./call.js";
import { success } from "./replies.js";
import { serveBinding } from "./subresources.js";

const EVERYTHING = ["*"];
const ALLOWED = { allowed: true, reason: "Stowage does not enforce RBAC" };

/** The cluster has one user, who may do everything. */
const ANSWERS: Record<string, object> = {
  SelfSubjectReview: { userInfo: { username: "stowage-admin", groups: ["system:masters", "system:authenticated"] } },
  SelfSubjectAccessReview: ALLOWED,
  SubjectAccessReview: ALLOWED,
  LocalSubjectAccessReview: ALLOWED,
  SelfSubjectRulesReview: {
    resourceRules: [{ verbs: EVERYTHING, apiGroups: EVERYTHING, resources: EVERYTHING }],
    nonResourceRules: [{ verbs: EVERYTHING, nonResourceURLs: EVERYTHING }],
    incomplete: false,
  },
  TokenReview: { authenticated: false, user: {}, error: "Stowage reviews no tokens" },
};

/** Answers the creation of a kind that is never stored. */
export async function review(call: Call, body: unknown): Promise<object> {
  const { resource } = call;
  if (resource.kind === "Binding") {
    await serveBinding(call, body);
    return success(201);
  }
  const question = await call.write("CreateOptions", (write) =>
    decoding(
      () => decodeAs<object>(resource, resource.shape, body, write),
      (why) => undecodable(resource, why),
    ),
  );
  return { ...question, status: ANSWERS[resource.kind] };
}
