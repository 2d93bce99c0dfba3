export type Labels = Record<string, string | number>;

export interface Sample {
  labels: Labels;
  value: number;
  /** For the parts of a histogram, whose names have a suffix. */
  metricName?: string;
}

/** One metric with all its series, in the form of prom-client's JSON. */
export interface Family {
  name: string;
  help: string;
  type: "gauge" | "counter" | "histogram";
  values: Sample[];
}

export function gauge(name: string, help: string, values: Sample[]): Family {
  return { name, help, type: "gauge", values };
}

/** A series for each state, of which the current one is 1. */
export function oneOf(labels: Labels, label: string, states: readonly string[], current: string | undefined): Sample[] {
  return states.map((state) => ({ labels: { ...labels, [label]: state }, value: Number(state === current) }));
}

export function timeOf(labels: Labels, timestamp: string | undefined): Sample[] {
  return timestamp ? [{ labels, value: Date.parse(timestamp) / 1000 }] : [];
}
