import { LATENCY_BOUNDS_SECONDS, type OperationTally } from "../runtime/operation-tally.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Family, gauge } from "./family.js";

/** The controllers of this process. There is no runtime while another replica leads. */
export interface Work {
  tally: OperationTally;
  runtime(): Runtime | undefined;
}

const DURATION = "stowage_operation_duration_seconds";

export function workFamilies({ tally, runtime }: Work): Family[] {
  const operations = tally.all();
  const durations = operations.flatMap(({ controller, operation, within, count, seconds }) => [
    ...[...LATENCY_BOUNDS_SECONDS, "+Inf"].map((le, index) => ({
      metricName: `${DURATION}_bucket`,
      labels: { controller, operation, le },
      value: within[index] ?? count,
    })),
    { metricName: `${DURATION}_sum`, labels: { controller, operation }, value: seconds },
    { metricName: `${DURATION}_count`, labels: { controller, operation }, value: count },
  ]);
  const errors = operations.map(({ controller, operation, errors: value }) => ({
    labels: { controller, operation },
    value,
  }));
  const depths = Array.from(runtime()?.queueDepths() ?? [], ([controller, value]) => ({
    labels: { controller },
    value,
  }));
  return [
    {
      name: DURATION,
      help: "How long the controllers' driver calls and API writes take.",
      type: "histogram",
      values: durations,
    },
    {
      name: "stowage_operation_errors_total",
      help: "Driver calls and API writes that failed, apart from lost races.",
      type: "counter",
      values: errors,
    },
    gauge("stowage_queue_depth", "How many objects wait for a controller's attention.", depths),
  ];
}
