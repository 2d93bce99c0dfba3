/** How long a node may go without renewing its lease before it is taken to be unreachable. */
export const NODE_GRACE_PERIOD_MS = 50_000;
export const HEARTBEAT_INTERVAL_MS = 10_000;
