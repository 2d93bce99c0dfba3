import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../kube/errors.js";
import { type Params, queryOf } from "./route.js";

interface Outcome<T> {
  answer?: T;
  error?: string;
}

export function addressOf(path: string, params: Params = {}): string {
  return `/api/${path}?${queryOf({ ...params, token: new URLSearchParams(location.search).get("token") ?? "" })}`;
}

async function read<T>(address: string, signal: AbortSignal): Promise<Outcome<T>> {
  const response = await fetch(address, { signal }).catch(() => undefined);
  if (!response) return { error: "Stowage does not answer. It may have been stopped." };
  try {
    return response.ok ? { answer: await response.json() } : { error: await response.text() };
  } catch (error) {
    return { error: messageOf(error) };
  }
}

/**
 * Neither field is set while it loads. A new `revision` reads again, once the read under way has ended, and keeps the
 * old answer in the meantime.
 */
export function useAnswer<T>(address: string, revision?: unknown): Outcome<T> {
  const [state, setState] = useState<Outcome<T> & { address: string }>();
  const readAgain = useRef(() => {});
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let [isReading, isOutdated] = [false, false];
    readAgain.current = async () => {
      isOutdated = true;
      if (isReading) return;
      for (isReading = true; isOutdated && !signal.aborted; ) {
        isOutdated = false;
        const outcome = await read<T>(address, signal);
        if (!signal.aborted) setState({ address, ...outcome });
      }
      isReading = false;
    };
    return () => leaving.abort();
  }, [address]);
  useEffect(() => void readAgain.current(), [address, revision]);
  return state?.address === address ? state : {};
}
