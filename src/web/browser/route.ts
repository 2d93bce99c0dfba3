import { useEffect, useState } from "preact/hooks";

export type Params = Record<string, string | undefined>;

/** All that a link can share lives after the "#", which never reaches a server. */
export interface Route {
  view: string;
  params: Params;
}

export function queryOf(params: Params): string {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return String(new URLSearchParams(given)).replaceAll("%2F", "/");
}

export function linkTo(view: string, params: Params = {}): string {
  const query = queryOf(params);
  return `#/${view}${query && `?${query}`}`;
}

function currentRoute(): Route {
  const [view, query] = location.hash.slice(2).split("?");
  return { view: view || "data", params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Leads to an object on the map. It keeps the namespace, but no other filter, which might hide the object. */
export function linkToObject(object: string): string {
  const { namespace } = currentRoute().params;
  return linkTo("map", { namespace, object });
}

/** Changes some parameters of the view, and adds nothing to the browser's history. */
export function amendRoute(changes: Params): void {
  const { view, params } = currentRoute();
  history.replaceState(null, "", linkTo(view, { ...params, ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = (): void => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
