import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Forecast } from "../shapes.js";
import { ForecastView, WhatIfView } from "./film/forecast-view.js";
import { ToursView } from "./film/tours-view.js";
import { CopyLink, Header } from "./header.js";
import { Icon } from "./icons.js";
import { MapView } from "./map/map-view.js";
import { linkTo, type Params, useRoute } from "./route.js";
import { type Connection, useCluster } from "./use-cluster.js";

const STATES = {
  live: { tone: "good", text: "Live" },
  saved: { tone: "idle", text: "Saved file" },
  unreachable: { tone: "bad", text: "Unreachable" },
  disconnected: { tone: "bad", text: "Disconnected" },
  connecting: { tone: "waiting", text: "Connecting" },
} as const;

function Source({ picture, trouble }: Connection): JSX.Element {
  const { tone, text } = STATES[trouble ? "disconnected" : (picture?.overview.state ?? "connecting")];
  return (
    <span class="source" role="status">
      <span class="source-name">{picture?.overview.name}</span>
      <span class="pill" data-tone={tone}>
        <Icon name={tone} />
        {text}
      </span>
    </span>
  );
}

export function App(): JSX.Element {
  const { view, params } = useRoute();
  const connection = useCluster();
  const isMap = view !== "tours" && view !== "what-if";
  const mapParams = useRef<Params>({ object: params.object });
  if (isMap) mapParams.current = params;
  const mapLink = linkTo("map", mapParams.current);
  useEffect(() => {
    document.title = `${isMap ? "Map" : view === "tours" ? "Tours" : "What if"} · Stowage`;
  }, [view, isMap]);
  return (
    <>
      <Header>
        <nav aria-label="Views">
          <a href={mapLink} aria-current={isMap ? "page" : undefined}>
            Map
          </a>
          <a href={linkTo("tours")} aria-current={view === "tours" ? "page" : undefined}>
            Tours
          </a>
        </nav>
        <Source {...connection} />
        <CopyLink />
      </Header>
      {isMap && <MapView {...connection} params={params} />}
      {view === "tours" && <ToursView params={params} />}
      {view === "what-if" && <WhatIfView params={params} back={mapLink} />}
    </>
  );
}

export function ExportedPlan({ forecast }: { forecast: Forecast }): JSX.Element {
  const { params } = useRoute();
  useEffect(() => {
    document.title = `${forecast.title} · Stowage`;
  }, [forecast]);
  return (
    <>
      <Header>
        <span class="source">A preview: the command ran only in a copy of the cluster</span>
      </Header>
      <ForecastView forecast={forecast} params={params} />
    </>
  );
}
