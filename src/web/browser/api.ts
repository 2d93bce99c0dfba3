import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../kube/errors.js";
import { type Params, queryOf } from "./route.js";

export function addressOf(path: string, params: Params = {}): string {
  return `/api/${path}?${queryOf({ ...params, token: new URLSearchParams(location.search).get("token") ?? "" })}`;
}

async function read<T>(address: string, signal: AbortSignal): Promise<T> {
  const response = await fetch(address, { signal }).catch(() => {
    throw new Error("Stowage does not answer. It may have been stopped.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Neither field is set while it loads. A new `revision` reads again, and keeps the old answer in the meantime. */
export function useAnswer<T>(address: string, revision?: unknown): { answer?: T; error?: string } {
  const [state, setState] = useState<{ address: string; answer?: T; error?: string }>();
  useEffect(() => {
    const abort = new AbortController();
    read<T>(address, abort.signal).then(
      (answer) => setState({ address, answer }),
      (error) => abort.signal.aborted || setState({ address, error: messageOf(error) }),
    );
    return () => abort.abort();
  }, [address, revision]);
  return state?.address === address ? state : {};
}
