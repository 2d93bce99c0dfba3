import { expect, test } from "vitest";
import { Volumes } from "../kube/kinds.js";
import { rehearse } from "./rehearse.js";
import { openSource } from "./source.js";

test("a fork that never comes to rest ends with an error, and gives no answer", async () => {
  const source = await openSource({ from: "test/captures/healthy-shop.yaml" });
  const preview = rehearse(source, ({ atOnce }) =>
    atOnce(async (cluster) => {
      const unbind = { type: "merge", body: { status: { phase: "Pending" } } };
      const [{ metadata }] = await cluster.list(Volumes);
      await cluster.follow(Volumes, ({ object }) => {
        if (object.metadata.name === metadata.name && object.status.phase === "Bound")
          void cluster.patch(Volumes, metadata.name, unbind, { subresource: "status" });
      });
    }),
  );
  await expect(preview).rejects.toThrow("is written without end");
});
